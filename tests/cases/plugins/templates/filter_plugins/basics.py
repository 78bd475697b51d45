# In ansible-core 2.13, a filter replaces a built-in one only if its file sorts before `core.py`.
from jinja2 import pass_context


def shout(text, times=1, end="!"):
    return text.upper() * times + end


@pass_context
def variable(context, name):
    return context[name]


class FilterModule:
    def filters(self):
        computed = {"times_%d" % factor: lambda number, factor=factor: number * factor for factor in (2, 3)}
        return {
            "shout": shout,
            "same": lambda value: value,
            "counted_up": lambda end: (number for number in range(end)),
            "variable": variable,
            "entries": lambda table, keys: [table[key] for key in keys],
            "basename": lambda path: "own " + path,
            **computed,
        }
