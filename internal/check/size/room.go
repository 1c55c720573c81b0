package size

import (
	"fmt"
	"io"
	"math"
	"strings"
	"text/tabwriter"

	"github.com/evenstep/evenstep/internal/gen"
	"github.com/evenstep/evenstep/wire"
)

// A Load is what a full room sends in a second, to all its members together.
type Load struct {
	Members         int
	Rows            []Row
	Messages, Bytes float64
	// Uncounted names what a room could broadcast but that declares no rate.
	Uncounted []string
}

// A Row is one type of message in a Load.
type Row struct {
	Name                              string
	Body, Broadcasts, Messages, Bytes float64
}

// Broadcastable reports whether a room could send m to all its members.
func Broadcastable(m *gen.Message) bool {
	return m.Direction != wire.ToServer && m.ID.Kind() != wire.Response && m.Class != wire.Bulk
}

// Room returns the worst case that the schema's budgets allow: every message at
// its full rate and size, to every member.
func Room(s *gen.Schema, members int) Load {
	load := Load{Members: members}
	for _, m := range s.Messages {
		if m.Budget.PerSecond == 0 {
			if Broadcastable(m) {
				load.Uncounted = append(load.Uncounted, m.Name)
			}
			continue
		}
		row := Row{Name: m.Name, Body: Worst(m).Bytes, Broadcasts: m.Budget.PerSecond}
		if m.Budget.MaxBytes > 0 {
			row.Body = min(row.Body, float64(m.Budget.MaxBytes))
		}
		if m.Budget.PerSender {
			row.Broadcasts *= float64(members)
		}
		row.Messages = row.Broadcasts * float64(members)
		row.Bytes = row.Messages * (row.Body + float64(Overhead(m)))
		load.Messages += row.Messages
		load.Bytes += row.Bytes
		load.Rows = append(load.Rows, row)
	}
	return load
}

// Print writes the load as a table.
func (l Load) Print(w io.Writer) {
	fmt.Fprintf(w, "Worst case for a room of %d:\n", l.Members)
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "message\tbody\tbroadcasts/s\tmessages/s\tbytes/s\t")
	for _, r := range l.Rows {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t\n", r.Name, Figure(r.Body), Figure(r.Broadcasts), Figure(r.Messages), Figure(r.Bytes))
	}
	fmt.Fprintf(table, "total\t\t\t%s\t%s\t\n", Figure(l.Messages), Figure(l.Bytes))
	fmt.Fprintf(table, "each member\t\t\t%s\t%s\t\n", Figure(l.Messages/float64(l.Members)), Figure(l.Bytes/float64(l.Members)))
	_ = table.Flush()
	if len(l.Uncounted) > 0 {
		fmt.Fprintf(w, "Not counted, for want of a budget with per_second: %s\n", strings.Join(l.Uncounted, ", "))
	}
}

// Figure writes a size or a rate for people.
func Figure(x float64) string {
	if math.IsInf(x, 1) {
		return "unbounded"
	}
	return strings.TrimSuffix(strings.TrimRight(fmt.Sprintf("%.2f", x), "0"), ".")
}
