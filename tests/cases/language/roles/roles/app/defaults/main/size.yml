size: 80
