"""Checks that a supervisor masks a stream, however it is cut, as the whole text would be masked."""

import random
import sys

sys.path.insert(0, sys.argv[1])
from distgl_output import MASK, Masker


def whole(text, secrets):
    masked, done = b"", 0
    for start in range(len(text)):
        length = max((len(each) for each in secrets if text.startswith(each.encode(), start)), default=0)
        if length:
            masked += text[done:start] + MASK if start >= done else b""
            done = max(done, start + length)
    return masked + text[done:]


draw = random.Random(1)
for _ in range(2000):
    secrets = ["".join(draw.choices("ab", k=draw.randint(4, 16))) for _ in range(draw.choice([1, 3, 40]))]
    text = "".join(draw.choice([*secrets[:3], "a", "b", "\n"]) for _ in range(20)).encode()
    cuts = sorted(draw.choices(range(len(text)), k=draw.randint(0, 30)))
    masker = Masker(secrets)
    pieces = [masker.mask(text[start:end]) for start, end in zip([0, *cuts], [*cuts, len(text)])]
    assert b"".join(pieces) + masker.mask(b"", is_last=True) == whole(text, secrets), (secrets, text, cuts)
assert Masker(["secret"]).mask(b"epoch 1\n") == b"epoch 1\n"
