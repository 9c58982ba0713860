"""A long campaign of bad input: python -m tests.fuzz [TARGET ...] --minutes 10

Cases run in a child process with limits on memory and on processor time, so Linux is needed.
Each different fault is printed once, with its target and seed. To see one again with all its input:
python -m tests.fuzz TARGET --first SEED --cases 1 --verbose
"""

import argparse
import faulthandler
import multiprocessing
import os
import resource
import signal
import sys
import time
import traceback
import warnings
from collections import Counter
from urllib.parse import unquote_plus

from tests.fuzz.targets import TARGETS, case


def _child(pipe, given):
    os.nice(10)
    resource.setrlimit(resource.RLIMIT_AS, (given.gigabytes << 30,) * 2)
    faulthandler.enable()
    faulthandler.register(signal.SIGPROF, chain=True)  # says where, and ends even compiled code

    def note(*shown):
        signal.setitimer(signal.ITIMER_PROF, given.seconds)
        pipe.send(("input", unquote_plus(ascii(shown))))

    def fault(what, frames):
        ours = [f for f in frames if "site-packages" not in f.filename and f.filename != __file__]
        ours = [f for f in ours if f.filename.startswith(os.getcwd()) or "/lib/" not in f.filename]
        pipe.send(("fault", (what, traceback.format_list(ours[-5:]))))

    warnings.simplefilter("always")
    warnings.showwarning = lambda warning, *_: fault(repr(warning), traceback.extract_stack())
    while multiprocessing.parent_process().is_alive():
        if not pipe.poll(1):
            continue
        name, seed = pipe.recv()
        try:
            case(name, seed, note)
        except Exception as error:
            fault(ascii(error), traceback.extract_tb(error.__traceback__))
        pipe.send(("done", None))


class _Campaign:
    def __init__(self, given):
        self.given, self.child, self.faults = given, None, Counter()

    def run(self, name, seed):
        if self.child is None:
            self.pipe, theirs = multiprocessing.Pipe()
            fork = multiprocessing.get_context("fork")
            self.child = fork.Process(target=_child, args=(theirs, self.given))
            self.child.start()
            theirs.close()
        self.pipe.send((name, seed))
        last = ""
        try:
            while (message := self.pipe.recv())[0] != "done":
                if message[0] == "fault":
                    self._report(f"{name} {seed}", last, *message[1])
                else:
                    last = message[1]
                    print(last, flush=True) if self.given.verbose else None
        except EOFError:
            self.child.join()
            slow = self.child.exitcode == -signal.SIGPROF
            why = "too slow" if slow else f"the process ended with {self.child.exitcode}"
            self._report(f"{name} {seed}", last, why, [f"  {name} {seed}\n"])
            self.child = None

    def close(self):
        if self.child:
            self.child.kill()

    def _report(self, which, last, what, frames):
        key = what.partition("(")[0], frames[-1]
        self.faults[key] += 1
        if self.faults[key] == 1:
            print(f"== {which}: {what:.300}\n{''.join(frames)}  input: {last:.3000}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=", ".join(TARGETS))
    parser.add_argument("--minutes", type=float, default=10, help="shared equally by the targets")
    parser.add_argument("--cases", type=int, default=sys.maxsize, help="at most, for each target")
    parser.add_argument("--first", type=int, default=0, help="seed")
    parser.add_argument("--seconds", type=float, default=10, help="for one request or command")
    parser.add_argument("--gigabytes", type=int, default=4, help="of address space")
    parser.add_argument("--verbose", action="store_true", help="print every input")
    given = parser.parse_args()
    campaign, names = _Campaign(given), given.targets or list(TARGETS)
    for name in names:
        end, count = time.monotonic() + 60 * given.minutes / len(names), 0
        while count < given.cases and time.monotonic() < end:
            campaign.run(name, given.first + count)
            count += 1
        print(f"-- {name}: {count} cases", flush=True)
    campaign.close()
    print(f"{len(campaign.faults)} different faults")
    return bool(campaign.faults)


if __name__ == "__main__":
    sys.exit(main())
