"""Fits every weight of the local extractor again, and prints each model's cross-validated score.

    python facts/fit LONGMEMEVAL.json CODING.json [tagger chooser rules slots comparer]

CONTRIBUTING.md names the data and the packages. Each step builds on the weights of those before it.
"""

import argparse
from pathlib import Path

import chooser
import comparer
import rules
import slots
import tagger
from sources import load

STEPS = ("tagger", "chooser", "rules", "slots", "comparer")

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("longmemeval", type=Path, help="questions of LongMemEval-S, in its published format")
parser.add_argument("coding", type=Path, help='Claude Code sessions, as a list of {"records": [each line]}')
parser.add_argument("steps", nargs="*", help=f"any of {', '.join(STEPS)}; by default all")
arguments = parser.parse_args()
if unknown := set(arguments.steps) - set(STEPS):
    parser.error(f"no such step: {', '.join(sorted(unknown))}")
steps, longmemeval = arguments.steps or STEPS, load(arguments.longmemeval)

if "tagger" in steps:
    tagger.fit(longmemeval)
if "chooser" in steps:
    chooser.fit(longmemeval, load(arguments.coding))
if "rules" in steps:
    rules.fit(load(arguments.coding))
if "slots" in steps:
    slots.fit()
if "comparer" in steps:
    comparer.fit(longmemeval)
