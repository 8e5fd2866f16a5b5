"""All that is described and asked of a study."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from bayes_erg.core.errors import listing
from bayes_erg.core.waveforms import Waveforms, in_words
from bayes_erg.erg.design.cells import Cells, make_cells
from bayes_erg.erg.design.contrasts import Contrast, Unasked, implied_contrasts
from bayes_erg.erg.design.formula import formula_contrasts
from bayes_erg.erg.design.panels import Panel, make_panels
from bayes_erg.erg.design.study import Design, make_design
from bayes_erg.erg.prepare.grids import Block, make_blocks
from bayes_erg.erg.settings import Settings


@dataclass(frozen=True)
class Questions:
    """A study's panels and contrasts, and a sentence for each reason why one was not asked."""

    panels: list[Panel]
    contrasts: list[Contrast]
    unasked: list[str]

    @property
    def modelled(self) -> list[Panel]:
        return [panel for panel in self.panels if panel.modelled]


@dataclass(frozen=True)
class Study:
    """Recordings made ready for any procedure."""

    design: Design
    blocks: list[Block]
    questions: Questions


def make_study(waveforms: Waveforms, settings: Settings) -> Study:
    """Select the traces, put them on grids, and work out what can be asked."""
    design = make_design(waveforms, settings)
    blocks = make_blocks(design.waveforms, settings)
    return Study(design, blocks, make_questions(design, blocks, settings))


def make_questions(design: Design, blocks: Sequence[Block], settings: Settings) -> Questions:
    """The panels and contrasts of every stimulus and eye."""
    cells = list(make_cells(design, blocks, settings))
    panels = [panel for each in cells for panel in make_panels(design, each)]
    answers = [answer for each in cells for answer in ask(design, each)]
    reasons = defaultdict(list)
    for answer in answers:
        if isinstance(answer, Unasked):
            reasons[answer.reason].append(answer)
    stimuli = _by_test(cells)
    unasked = [_sentence(reason, lost, stimuli) for reason, lost in reasons.items()]
    return Questions(panels, [a for a in answers if isinstance(a, Contrast)], unasked)


def contrasts_of(design: Design, cells: Iterable[Cells]) -> list[Contrast]:
    """Only the questions that can be asked."""
    return [
        answer for each in cells for answer in ask(design, each) if isinstance(answer, Contrast)
    ]


def ask(design: Design, cells: Cells) -> Iterator[Contrast | Unasked]:
    """The formula's questions of one stimulus and eye, or else those that the design implies."""
    if design.terms.products:
        return formula_contrasts(design, cells)
    return implied_contrasts(cells, design.groups, design.visits)


def _by_test(cells: Iterable[Cells]) -> dict[str, list[str]]:
    """The flashes and eyes of each test and channel, in words."""
    tests = defaultdict(list)
    for each in cells:
        test = {name: value for name, value in each.labels.items() if name in ("test", "channel")}
        tests[in_words(test)].append(in_words(dict(each.labels.items() - test.items())))
    return {test: list(dict.fromkeys(own)) for test, own in tests.items()}


def _sentence(reason: str, lost: Sequence[Unasked], stimuli: dict[str, list[str]]) -> str:
    names = dict.fromkeys(
        f"{each.name} ({each.visit})" if each.visit else each.name for each in lost
    )
    places = []
    for test, own in _by_test(each.cells for each in lost).items():
        whole = len(own) == len(stimuli[test])
        places.append(test if whole else ", ".join(filter(None, (test, listing(own, 6)))))
    where = "" if places == list(stimuli) else f" for {'; '.join(places)}"
    return f"{listing(names, 60)} could not be asked{where}: {reason}."
