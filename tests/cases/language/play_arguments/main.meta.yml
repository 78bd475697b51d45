argument_specs:
  racks:
    options:
      rack: { type: int, required: true }
