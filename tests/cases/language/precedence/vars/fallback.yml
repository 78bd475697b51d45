fallback: true
