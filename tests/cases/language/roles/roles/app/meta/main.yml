galaxy_info: { description: An application }
dependencies:
  - base
  - { role: base, flavour: dependency }
