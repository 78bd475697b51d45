again_default: 1
