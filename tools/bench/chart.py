"""Draws the ratios as bars, with a tick at each target."""

from xml.sax.saxutils import escape

_ROW, _LEFT, _LONGEST, _WIDTH = 26, 270, 400, 740


def svg(ratios):
    """`ratios` has one for each `Work`."""
    scale = _LONGEST / max(max(ratio, work.target) for work, ratio in ratios.items())
    parts = [
        '<text x="10" y="20" font-weight="bold">Times better than Neutron; | is the target</text>'
    ]
    for number, (work, ratio) in enumerate(ratios.items()):
        top, bar, tick = 34 + number * _ROW, ratio * scale, work.target * scale
        colour = "#2e7d32" if ratio >= work.target else "#ef8f00"
        parts += [
            f'<text x="10" y="{top + 14}">{escape(work.title)}</text>',
            f'<rect x="{_LEFT}" y="{top}" width="{bar:.0f}" height="18" fill="{colour}"/>',
            f'<rect x="{_LEFT + tick:.0f}" y="{top - 2}" width="2" height="22"/>',
            f'<text x="{_LEFT + max(bar, tick) + 8:.0f}" y="{top + 14}">{ratio:.3g}</text>',
        ]
    size = f'width="{_WIDTH}" height="{40 + len(ratios) * _ROW}"'
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    )
    return "\n".join([opening, f'<rect {size} fill="white"/>', *parts, "</svg>\n"])
