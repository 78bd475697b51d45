"""Draws the race as an SVG bar chart."""

from __future__ import annotations

from xml.sax.saxutils import escape

WIDTH, LABELS, LONGEST_BAR, LINE = 720, 90, 560, 18
TITLE = "Wall time, in multiples of one parallel SSH login (shorter is better)"


def draw(cases: dict[str, dict[str, float]]) -> str:
    """`cases` gives each runner's time by the case's title."""
    scale = LONGEST_BAR / max(time for times in cases.values() for time in times.values())
    y = LINE + 6
    shapes = [f'<text x="12" y="{y}" font-size="15">{TITLE}</text>']
    for title, times in cases.items():
        y += LINE + 10
        shapes.append(f'<text x="12" y="{y}" font-weight="bold">{escape(title)}</text>')
        for runner, time in times.items():
            y += LINE
            colour, length = "#d9480f" if runner == "distgl" else "#9aa5b1", time * scale
            shapes += [
                f'<text x="{LABELS - 8}" y="{y}" text-anchor="end">{escape(runner)}</text>',
                f'<rect x="{LABELS}" y="{y - 11}" width="{length:.1f}" height="13" fill="{colour}"/>',
                f'<text x="{LABELS + length + 6:.1f}" y="{y}">{time:.1f}</text>',
            ]
    size = f'width="{WIDTH}" height="{y + LINE}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    return "\n".join([opening, f'<rect {size} fill="white"/>', *shapes, "</svg>\n"])
