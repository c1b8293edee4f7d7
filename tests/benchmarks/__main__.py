"""Runs benchmarks by name, or all of them: `python -m tests.benchmarks [NAME...] [OPTIONS]`."""

import inspect
import sys
from argparse import ArgumentParser
from importlib import import_module
from pathlib import Path


def benchmarks():
    """Every module beside this one that has a `main`. They are read, not imported, since importing can be slow."""
    modules = sorted(Path(__file__).parent.glob("[a-z]*.py"))
    return [module.stem for module in modules if "\ndef main(" in module.read_text()]


def run():
    known = benchmarks()
    parser = ArgumentParser(prog="python -m tests.benchmarks", description="Measure Meshsite on this machine.")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(known)}; all by default")
    parser.add_argument("--cells", type=Path, nargs=2, action="append", metavar=("FOLDER", "KEY"), help="to measure")
    parser.add_argument("--litellm", type=Path, metavar="PATH", help="LiteLLM's executable, to compare the gateway")
    parser.add_argument("--files", type=int, nargs="+", default=[30, 300, 2000], metavar="N", help="the folders' sizes")
    parser.add_argument("--banking77", type=Path, metavar="FOLDER", help="holds that data set, to measure lessons")
    parser.add_argument("--untaught", type=int, metavar="N", help="how much of its test set to ask untaught")
    parser.add_argument("--folder", type=Path, help="a folder for `finding`, `again` or `documents`")
    parser.add_argument("--answers", type=Path, metavar="KEY", help="that folder's answer key")
    parser.add_argument("--only", type=Path, metavar="LIST", help="a list of the only files to take from it")
    parser.add_argument("--beside", type=Path, nargs="+", default=[], metavar="CSV", help="more sentences to add to it")
    parser.add_argument("--tuning", action="store_true", help="asks `handbook` its tuning questions")
    parser.add_argument("--calls", type=int, default=1_000_000, metavar="N", help="the size of a large ledger")
    parser.add_argument("--connections", type=int, default=200, metavar="N", help="how many make up the flood")
    options = vars(parser.parse_args())
    if unknown := set(options["names"]) - set(known):
        parser.error(f"no benchmark is called {min(unknown)}")
    sys.stdout.reconfigure(line_buffering=True)
    for name in options["names"] or known:
        print(f"\n== {name} ==")
        main = import_module(f"tests.benchmarks.{name}").main
        main(**{option: options[option] for option in inspect.signature(main).parameters if option in options})


run()
