package main

import (
	"fmt"
	"html"
	"strings"
)

// A bar is rankd's ratio to the better peer in one case.
type bar struct {
	label string
	ratio float64
}

// drawChart returns an SVG picture.
func drawChart(bars []bar) string {
	const width, labelWidth, barsWidth, rowHeight, top = 780, 270, 450, 24, 56
	longest := 1.0
	for _, b := range bars {
		longest = max(longest, b.ratio)
	}
	scale, bottom := barsWidth/longest, top+rowHeight*len(bars)
	var svg strings.Builder
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" width="%[1]d" font-family="sans-serif" font-size="13" fill="#1f2933">
<rect width="100%%" height="100%%" fill="#fff"/>
<text x="12" y="24" font-size="15" font-weight="bold">rankd's speed over the better of Redis and Valkey</text>
`, width, bottom+12)
	for i, b := range bars {
		y, colour := top+i*rowHeight, "#2563eb"
		if b.ratio < 1 {
			colour = "#d97706"
		}
		fmt.Fprintf(&svg, `<text x="%d" y="%d" text-anchor="end">%s</text><rect x="%d" y="%d" width="%.1f" height="16" fill="%s"/><text x="%.1f" y="%[2]d">%.2[9]fx</text>
`, labelWidth-8, y+13, html.EscapeString(b.label), labelWidth, y, b.ratio*scale, colour, labelWidth+max(b.ratio, 1)*scale+6, b.ratio)
	}
	fmt.Fprintf(&svg, `<path d="M%.1f %dV%d" stroke="#1f2933" stroke-dasharray="3"/><text x="%.1[1]f" y="%[4]d" text-anchor="middle">1x</text>
</svg>
`, labelWidth+scale, top-6, bottom, top-10)
	return svg.String()
}
