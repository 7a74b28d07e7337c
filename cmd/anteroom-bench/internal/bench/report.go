package bench

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"text/tabwriter"
)

// Report is one run.
type Report struct {
	System  string   `json:"system"`
	Cores   int      `json:"cores"`
	Scale   float64  `json:"scale"`
	Figures []Figure `json:"figures"`
	Notes   []string `json:"notes,omitempty"`
}

// Figure is one measure of Anteroom, perhaps beside the same of a peer.
type Figure struct {
	Row       string  `json:"row"`
	Measure   string  `json:"measure"`
	Unit      string  `json:"unit"`
	Value     float64 `json:"value"`
	Peer      string  `json:"peer,omitempty"`
	PeerValue float64 `json:"peer_value,omitempty"`
	// Ratio is Value over PeerValue.
	Ratio float64 `json:"ratio,omitempty"`
	// The target bounds the ratio or, without a peer, the value.
	AtLeast *float64 `json:"at_least,omitempty"`
	AtMost  *float64 `json:"at_most,omitempty"`
	// Met is absent without a target, and in a shrunken run.
	Met *bool `json:"met,omitempty"`
}

func figure(measure string, value float64, unit string) Figure {
	return Figure{Measure: measure, Value: value, Unit: unit}
}

// countUnit is the unit of events, of which there may be none.
const countUnit = "times"

func count(measure string, n int) Figure { return figure(measure, float64(n), countUnit) }

func (f Figure) beside(peer string, value float64) Figure {
	f.Peer, f.PeerValue, f.Ratio = peer, value, f.Value/value
	return f
}

func (f Figure) atLeast(bound float64) Figure {
	f.AtLeast = &bound
	return f
}

func (f Figure) atMost(bound float64) Figure {
	f.AtMost = &bound
	return f
}

func (r *row) add(f Figure) {
	f.Row = r.name
	judged := f.Value
	if f.Peer != "" {
		judged = f.Ratio
	}
	if r.Scale == 1 && (f.AtLeast != nil || f.AtMost != nil) {
		f.Met = new((f.AtLeast == nil || judged >= *f.AtLeast) && (f.AtMost == nil || judged <= *f.AtMost))
	}
	r.report.Figures = append(r.report.Figures, f)
}

func (r *Report) note(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(r.Notes, text) {
		r.Notes = append(r.Notes, text)
	}
}

// Print writes the report as a table.
func (r *Report) Print(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ROW\tMEASURE\tANTEROOM\tBESIDE\tRATIO\tTARGET\tMET")
	for _, f := range r.Figures {
		peer, ratio, target, met, unit := "", "", "", "", " "+f.Unit
		if f.Peer != "" {
			peer, ratio, unit = fmt.Sprintf("%s: %s %s", f.Peer, round(f.PeerValue), f.Unit), round(f.Ratio)+"x", "x"
		}
		if f.AtLeast != nil {
			target = fmt.Sprintf(">= %g%s", *f.AtLeast, unit)
		} else if f.AtMost != nil {
			target = fmt.Sprintf("<= %g%s", *f.AtMost, unit)
		}
		if f.Met != nil {
			met = map[bool]string{true: "yes", false: "NO"}[*f.Met]
		}
		fmt.Fprintf(table, "%s\t%s\t%s %s\t%s\t%s\t%s\t%s\n", f.Row, f.Measure, round(f.Value), f.Unit, peer, ratio, target, met)
	}
	fmt.Fprintf(table, "\n%s, %d cores shared by the servers and the load, at scale %g.\n", r.System, r.Cores, r.Scale)
	if met, judged := r.targets(); judged > 0 {
		fmt.Fprintf(table, "%d of %d targets are met.\n", met, judged)
	}
	for _, note := range r.Notes {
		fmt.Fprintln(table, note)
	}
	return table.Flush()
}

func (r *Report) targets() (met, judged int) {
	for _, f := range r.Figures {
		if f.Met != nil {
			judged++
			if *f.Met {
				met++
			}
		}
	}
	return met, judged
}

// round keeps three digits, and every digit before the point.
func round(x float64) string {
	if math.Abs(x) >= 100 {
		return strconv.FormatFloat(x, 'f', 0, 64)
	}
	return strconv.FormatFloat(x, 'g', 3, 64)
}
