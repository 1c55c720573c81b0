package contract

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// A Span is the numbers from First to Last, inclusive.
type Span struct{ First, Last int64 }

// Numbers is a set of field or enum numbers: sorted spans that do not touch.
type Numbers []Span

// Has reports whether the set holds the number.
func (n Numbers) Has(number int32) bool {
	return slices.ContainsFunc(n, func(s Span) bool { return s.First <= int64(number) && int64(number) <= s.Last })
}

// With returns the union. more need not be in order.
func (n Numbers) With(more ...Span) Numbers {
	spans := slices.Concat(n, more)
	slices.SortFunc(spans, func(a, b Span) int { return cmp.Compare(a.First, b.First) })
	var union Numbers
	for _, s := range spans {
		if last := len(union) - 1; last >= 0 && s.First <= union[last].Last+1 {
			union[last].Last = max(union[last].Last, s.Last)
		} else {
			union = append(union, s)
		}
	}
	return union
}

// Without returns the difference.
func (n Numbers) Without(other Numbers) Numbers {
	var rest Numbers
	for _, s := range n {
		for _, cut := range other {
			if cut.Last < s.First || cut.First > s.Last {
				continue
			}
			if cut.First > s.First {
				rest = append(rest, Span{s.First, cut.First - 1})
			}
			s.First = cut.Last + 1
		}
		if s.First <= s.Last {
			rest = append(rest, s)
		}
	}
	return rest
}

// String returns the set as it follows `reserved` in a schema.
func (n Numbers) String() string {
	parts := make([]string, len(n))
	for i, s := range n {
		parts[i] = fmt.Sprint(s.First)
		if s.Last != s.First {
			parts[i] += fmt.Sprint(" to ", s.Last)
		}
	}
	return strings.Join(parts, ", ")
}

// Numbers returns the numbers of m's fields.
func (m *Message) Numbers() Numbers {
	var spans []Span
	for _, f := range m.Fields {
		spans = append(spans, Span{int64(f.Number), int64(f.Number)})
	}
	return Numbers{}.With(spans...)
}

// Numbers returns the numbers of e's values.
func (e *Enum) Numbers() Numbers {
	var spans []Span
	for _, v := range e.Values {
		spans = append(spans, Span{int64(v.Number), int64(v.Number)})
	}
	return Numbers{}.With(spans...)
}
