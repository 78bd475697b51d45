"""Compares a call's request with its function. src/provision/calls.rs runs this inside the call's own program."""

import importlib
import inspect
import json
import re


def misfits(subject, annotations, module, given, mappings):
    """`given` must have exactly the annotated names, and so must a mapping that stands for a TypedDict."""
    named = isinstance(given, str) and re.fullmatch(r"\{\{ (\w+) \}\}", given)
    given = mappings.get(named[1]) if named else given
    if not isinstance(given, dict):
        yield f"{subject} is neither a mapping nor the name of one"
        return
    yield from (f"{subject} lacks {name}" for name in annotations if name not in given)
    yield from (f"{subject} has no use for {name}" for name in given if name not in annotations)
    for name, annotation in annotations.items():
        text = getattr(annotation, "__forward_arg__", annotation)
        kind = eval(text, vars(module)) if re.fullmatch(r"[\w.]+", text) else None
        if name in given and hasattr(kind, "__total__"):
            owner = importlib.import_module(kind.__module__)
            yield from misfits(f"{subject}.{name}", kind.__annotations__, owner, given[name], mappings)


def report(question):
    question = json.loads(question)
    file, function = question["call"].split(".")
    module = importlib.import_module(file)
    parameters = inspect.signature(getattr(module, function)).parameters
    annotations = {name: it.annotation for name, it in parameters.items() if it.default is it.empty}
    print(json.dumps(list(misfits(question["call"], annotations, module, question["request"], question["mappings"]))))
