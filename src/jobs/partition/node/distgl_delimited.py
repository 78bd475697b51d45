"""Reads a table from text, as people save it. pandas parses it in blocks, so that a fault can be traced to its line."""

import collections
import csv
import importlib
import io
import re
import warnings

import pandas as pd
from distgl_input import COMPRESSIONS, InputError, suffix_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable, Dict, Iterator, List, Optional, Tuple

BLOCK_CHARACTERS = 4 << 20
SAMPLE_ROWS, TITLE_ROWS = 1000, 5
# Where two fit equally well the earlier wins, since a field may hold a comma or a space.
SEPARATORS = "\t;|, "
# Spreadsheets name their separator in a first line. Their errors, such as #N/A, are bad rows and no comments.
COMMENT = r"[ \t]*(?:#(?!N/A|[A-Z/0]+[!?])|%|//|sep=.$).*"
EMPTY = r"[ \t;|,]*"
SKIPPED = re.compile(f"^(?:{COMMENT}|{EMPTY})$", re.MULTILINE)
# `3.000` may be three thousand.
INTEGER = re.compile(r"[-+]?(?:0|[1-9][0-9]{0,18})(?!\.000$)(?:\.0*)?|[0-9]\.[0-9]{15,}e\+[0-9]+")


def is_number(field: str) -> bool:
    """Say whether a field is a number of any kind."""
    try:
        float(field)
    except ValueError:
        return False
    return True


def is_integer(field: str) -> bool:
    """Say whether a field is an id that int64 holds. `007` is not, since it would come back as 7."""
    if not INTEGER.fullmatch(field):
        return False
    if "." in field:
        return float(field).is_integer() and abs(float(field)) <= 2**53
    return abs(int(field)) < 2**63


def split(line: str, separator: str) -> "List[str]":
    """Split one line as pandas will."""
    if separator == " ":
        line = line.replace("\t", " ").strip()
    return [field.strip() for field in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]


class Delimited:
    """One file. `sample` has its first rows, each with its line number, and `width` their usual number of fields."""

    def __init__(self, path: str, separator: "Optional[str]" = None) -> None:
        self.path = path
        lines: List[Tuple[int, str]] = []
        for first, block in self.blocks():
            if block.startswith("%%MatrixMarket"):
                raise InputError(f"{path} is a Matrix Market file: remove its first line and its line of sizes")
            numbered = enumerate(block.split("\n", 2 * SAMPLE_ROWS)[: 2 * SAMPLE_ROWS], first)
            lines += [(number, line) for number, line in numbered if not SKIPPED.match(line)]
            if lines:
                break
        if not lines:
            raise InputError(f"{path} has no rows")
        self.characters_per_row = sum(len(line) + 1 for _, line in lines) / len(lines)
        try:
            self.separator = separator or max(
                SEPARATORS, key=lambda each: sum(len(split(line, each)) > 1 for _, line in lines)
            )
            self.sample = [(number, split(line, self.separator)) for number, line in lines]
        except csv.Error as error:
            raise InputError(f"{path} is not a table in UTF-8 text: {error}") from None
        self.skip_title()
        [(self.width, _)] = collections.Counter(len(row) for _, row in self.sample).most_common(1)

    def skip_title(self) -> None:
        """A title is a few lines of one field, above a row of words that is above a row with a number."""
        rows = [[field for field in row if field] for _, row in self.sample[: TITLE_ROWS + 2]]
        count = next((place for place, row in enumerate(rows) if len(row) > 1 or is_number("".join(row))), 0)
        if 0 < count < len(rows) - 1 and not any(map(is_number, rows[count])) and any(map(is_number, rows[count + 1])):
            print(f"{self.path}: what is above line {self.sample[count][0]} is a title")
            del self.sample[:count]

    def blocks(self) -> "Iterator[Tuple[int, str]]":
        """Yield whole lines, each time with the number of the first."""
        library: Any = importlib.import_module(COMPRESSIONS.get(suffix_of(self.path), "io"))
        first = 1
        try:
            with library.open(self.path, "rt", encoding="utf-8-sig") as file:
                for block in iter(lambda: file.read(BLOCK_CHARACTERS) + file.readline(), ""):
                    yield first, block
                    first += block.count("\n")
        except UnicodeDecodeError:
            raise InputError(f"{self.path} is not UTF-8 text: save it in that encoding") from None
        except EOFError as error:
            raise InputError(f"{self.path} is cut short: {error}") from None

    def fault(self, line: int, problem: str) -> InputError:
        """Name a line's fault."""
        return InputError(f"{self.path}, line {line}: {problem}")

    def frames(
        self, start: int, kinds: "Dict[int, Any]", check: "Callable[[List[str]], Optional[str]]"
    ) -> "Iterator[Any]":
        """Yield the columns that `kinds` gives a type, from line `start` on. `check` says what is wrong with a row."""
        for first, block in self.blocks():
            if first < start:
                block = "".join(block.split("\n", start - first)[start - first :])
                first = start
            rows = block
            # The search is slow, and most blocks have nothing for it to find.
            if any(sign in "\n" + block for sign in ("#", "%", "//", "\n" + self.separator)):
                rows = SKIPPED.sub("", block)
                if kinds[min(kinds)] is str:
                    self.refuse_hidden_rows(first, block)
            try:
                yield self.parse(rows, kinds)
            except (ValueError, OverflowError, Warning) as error:
                raise self.find_fault(first, block, check, str(error).strip()) from None

    def parse(self, rows: str, kinds: "Dict[int, Any]") -> "Any":
        """Raise unless each row has its fields."""
        # pandas takes the number of columns from the first row, so it gets one that is right.
        text = io.BytesIO((self.separator.join("0" * self.width) + "\n" + rows).encode())
        with warnings.catch_warnings():
            warnings.simplefilter("error", RuntimeWarning)
            frame = pd.read_csv(
                text,
                sep=r"\s+" if self.separator == " " else self.separator,
                header=None,
                dtype={column: kinds.get(column, "S1") for column in range(self.width)},
                na_filter=False,
                skipinitialspace=True,
                low_memory=False,
            )
        frame = frame.iloc[1:][list(kinds)]
        for column, kind in kinds.items():
            if kind is str:
                codes, names = pd.factorize(frame[column])
                names = names.str.strip()
                if any(not name or "\n" in name for name in names):
                    raise ValueError("a field is empty, or a quote is not closed")
                frame[column] = names.to_numpy(object)[codes]
            elif frame[column].dtype != kind:
                raise ValueError("a number is too large")
        return frame

    def refuse_hidden_rows(self, first: int, block: str) -> None:
        """A name may start as a comment does, such as a hashtag."""
        for found in re.finditer(r"^[#%]\w.*", block, re.MULTILINE):
            if len(split(found.group(), self.separator)) == self.width:
                problem = "this may be a comment or a row: put a space after the sign, or the name in double quotes"
                raise self.fault(first + block.count("\n", 0, found.start()), problem)

    def find_fault(
        self, first: int, block: str, check: "Callable[[List[str]], Optional[str]]", otherwise: str
    ) -> InputError:
        """Go through a block that pandas refused."""
        for number, line in enumerate(block.split("\n"), first):
            if SKIPPED.match(line):
                continue
            row = split(line, self.separator)
            if line.count('"') % 2:
                return self.fault(number, "a quote is not closed")
            if len(row) != self.width:
                return self.fault(number, f"it has {len(row)} field(s), and the other rows have {self.width}")
            problem = check(row)
            if problem:
                return self.fault(number, problem)
        return InputError(f"{self.path}, lines {first} to {number}: {otherwise}")
