"""Files as grids of cells, and grids as tables of names, numbers and dates."""
