broken: [
