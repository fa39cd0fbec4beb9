from sarnets.cli import main

main()
