"""The tables of a Diagnosys export, which lie side by side or one under another."""

from dataclasses import dataclass

import numpy as np

from bayes_erg.io.tabular.cells import key_of, number_in
from bayes_erg.io.tabular.grids import Grid, keys_of

TITLES = {
    f"{name}_table": name
    for name in ("contents", "header", "marker", "summary", "stimulus", "data")
}


@dataclass(frozen=True)
class Block:
    """One table: its headings' keys, and the rows under them, across the whole width of the file.

    Attributes:
        left: The position of its first column.
    """

    headings: list[str]
    left: int
    body: Grid

    def records(self) -> list[list[str]]:
        """Its own cells, in the rows that it reaches."""
        cells = self.body.cells[:, self.left : self.left + len(self.headings)]
        return cells[(cells[:, :3] != "").any(axis=1)].tolist()


def is_espion(grid: Grid) -> bool:
    """Whether the grid starts with the title of one of these tables."""
    return any(key in TITLES for row in grid.top[:10] for key in row[:3])


def espion_tables(grid: Grid) -> dict[str, Block]:
    """Each table by name, such as `marker`: found by its title, or else by the contents."""
    first = next(at for at, row in enumerate(grid.top) if TITLES.keys() & row)
    margin = next(column for column, key in enumerate(grid.top[first]) if key in TITLES)
    grid = Grid(
        grid.path, grid.cells[first:, margin:], grid.rows[first:], grid.title, grid.position
    )
    corners = {
        TITLES[k]: (0, column) for column, k in enumerate(keys_of(grid.cells[0])) if k in TITLES
    }
    for at in np.flatnonzero((grid.cells[:, 0] != "") & (grid.cells[:, 1:2] == "").all(axis=1)):
        if name := TITLES.get(key_of(grid.cells[at, 0])):
            corners.setdefault(name, (int(at), 0))
    listed = {}
    for title, *cells in (
        _block(grid, corners, "contents").records() if "contents" in corners else ()
    ):
        bounds = np.array(list(map(number_in, cells[:4])))
        if key_of(title) in TITLES and len(bounds) == 4 and ((bounds > 0) & (bounds < 1e7)).all():
            left, top, _, bottom = map(int, bounds)
            listed[TITLES[key_of(title)]] = bottom - top + 1
            if left <= grid.width and top == 4:
                corners.setdefault(TITLES[key_of(title)], (0, left - 1))
    tables = {name: _block(grid, corners, name) for name in corners}
    # Under the headings is a row of units, and then the samples.
    if "data" in listed and ("data" not in tables or len(tables["data"].body) <= listed["data"]):
        raise grid.error(
            f"it is truncated: its Data Table should have {listed['data']} rows. Export it again."
        )
    return tables


def _block(grid: Grid, corners: dict[str, tuple[int, int]], name: str) -> Block:
    top, left = corners[name]
    bottom = min((at for at, _ in corners.values() if at > top), default=len(grid))
    # The headings are in the first row that is more than a remark.
    at = next((at for at in range(top + 1, bottom) if any(grid.cells[at, left + 1 :])), bottom)
    headings = keys_of(grid.cells[at, left:]) if at < bottom else []
    return Block(headings[: [*headings, ""].index("")], left, grid[at + 1 : bottom])
