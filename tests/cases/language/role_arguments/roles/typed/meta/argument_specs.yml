argument_specs:
  main:
    short_description: Typed
    options:
      size: { type: int, required: true }
      mode: { type: str, choices: [fast, slow] }
      peers: { type: list, elements: dict, options: { name: { type: str, required: true } } }
