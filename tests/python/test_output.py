"""How a supervisor masks secrets in a job's output."""

import random
import unittest

from node_scripts import load

output = load("distgl_output")


def masked_whole(text, secrets):
    masked, done = b"", 0
    for start in range(len(text)):
        length = max((len(each) for each in secrets if text.startswith(each.encode(), start)), default=0)
        if length:
            masked += text[done:start] + output.MASK if start >= done else b""
            done = max(done, start + length)
    return masked + text[done:]


class MaskerTest(unittest.TestCase):
    def test_a_stream_is_masked_like_the_whole_text_however_it_is_cut(self):
        draw = random.Random(1)
        for _ in range(500):
            secrets = ["".join(draw.choices("ab", k=draw.randint(4, 16))) for _ in range(draw.choice([1, 3, 40]))]
            text = "".join(draw.choice([*secrets[:3], "a", "b", "\n"]) for _ in range(20)).encode()
            cuts = sorted(draw.choices(range(len(text)), k=draw.randint(0, 30)))
            masker = output.Masker(secrets)
            pieces = [masker.mask(text[start:end]) for start, end in zip([0, *cuts], [*cuts, len(text)])]
            pieces.append(masker.mask(b"", is_last=True))
            self.assertEqual(b"".join(pieces), masked_whole(text, secrets), (secrets, text, cuts))

    def test_only_the_start_of_a_secret_waits(self):
        masker = output.Masker(["secret"])
        self.assertEqual(masker.mask(b"epoch 1\n"), b"epoch 1\n")
        self.assertEqual(masker.mask(b"10 sec"), b"10 ")
        self.assertEqual(masker.mask(b"onds"), b"second")  # The last letter may start the secret.
