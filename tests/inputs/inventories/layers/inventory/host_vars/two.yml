h1: beside
h2: beside
