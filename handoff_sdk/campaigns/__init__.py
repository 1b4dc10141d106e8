"""Many rows of one template, bought under one budget until their answers agree."""
