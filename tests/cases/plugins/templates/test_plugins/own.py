class TestModule:
    def tests(self):
        return dict(shorter_than=lambda text, length: len(text) < length)
