"""The README's plot, as a small SVG."""

from collections.abc import Mapping
from html import escape

_COLOURS = ("#6b7280",) * 3 + ("#1d4ed8",)
_WIDTH, _NAMES, _LONGEST, _ROW = 800, 310, 430, 27


def bar_plot(title: str, groups: Mapping[str, Mapping[str, float]]) -> str:
    """Groups of bars on one scale. The last of each group is ours, and stands out."""
    scale = _LONGEST / max(value for bars in groups.values() for value in bars.values())
    parts, y = [_text(20, 30, title, 'font-size="17" font-weight="bold"')], 30
    for heading, bars in groups.items():
        parts.append(_text(20, y := y + 34, heading, 'font-weight="bold"'))
        for (name, value), colour in zip(bars.items(), _COLOURS, strict=True):
            y, length = y + _ROW, round(value * scale)
            parts += [
                _text(_NAMES - 10, y, name, 'text-anchor="end"'),
                f'<rect x="{_NAMES}" y="{y - 15}" width="{length}" height="20" fill="{colour}"/>',
                _text(_NAMES + length + 8, y, f"{value:.1f}"),
            ]
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {y + 24}" '
        'font-family="Helvetica, Arial, sans-serif" font-size="14" fill="#111827">\n'
        + "\n".join(['<rect width="100%" height="100%" fill="white"/>', *parts])
        + "\n</svg>\n"
    )


def _text(x: int, y: int, words: str, style: str = "") -> str:
    return f'<text x="{x}" y="{y}" {style}>{escape(words)}</text>'
