"""The targets of one head: `[batch, rows, COLUMNS]`, a row for each slot that is not plain background.

Ships are rare, so a short list costs far less than a dense map. Rows of zeros are padding.
"""

SLOT = 0
CLAIMED = 1
"""1 where the row's slot is exempt from the background loss. Other rows only show where a ship is."""
QUALITY = 2
"""How well the slot suits its ship, 0 to 1. It is 0 where the slot is ignored."""
SHARE = 3
"""The slot's share of its ship's box loss."""
CLASS = 4
BOX = slice(5, 9)
HULL = slice(9, 13)
HAS_HULL = 13
HAS_SIZE = 14
"""The weight of the box's loss. 0 for a ship that was marked with a point, whose box says only where it is."""
IGNORED = 15
COLUMNS = 16
