package console

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

const (
	usualPage, largestPage = 50, 200
	maxSearch              = 512
)

// A query asks for one page.
type query struct {
	Search string `json:"search"` // in lower case
	Room   string `json:"room"`
	By     string `json:"by"`
	Only   string `json:"only"`
	After  string `json:"after"`
	Limit  int    `json:"limit"`
}

func parseQuery(v url.Values) (query, error) {
	q := query{
		Search: strings.ToLower(strings.TrimSpace(v.Get("search"))), Room: v.Get("room"), By: v.Get("by"), Only: v.Get("only"), After: v.Get("after"),
	}
	var err error
	if q.Limit, err = strconv.Atoi(cmp.Or(v.Get("limit"), strconv.Itoa(usualPage))); err != nil || q.Limit < 1 || q.Limit > largestPage {
		return q, invalid("limit must be 1 to %d", largestPage)
	}
	if max(len(q.Search), len(q.Room), len(q.After)) > maxSearch {
		return q, invalid("search, room and after have at most %d bytes each", maxSearch)
	}
	return q, nil
}

func checkChoice(v url.Values, name string, choices ...string) error {
	if got := v.Get(name); got != "" && !slices.Contains(choices, got) {
		return invalid("%s must be %s, or be left out", name, strings.Join(choices, " or "))
	}
	return nil
}

func (q *query) finds(texts ...string) bool {
	return q.Search == "" || slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(strings.ToLower(text), q.Search) })
}

// A row sorts by its key, which is also the cursor of the page after it.
type row interface{ key() string }

// A page holds the first rows after a query's cursor, whatever order they come in,
// so a node neither sorts nor sends all that it has.
type page[T row] struct {
	Items   []T       `json:"items"`
	Total   int       `json:"total"` // that the search finds, on all pages
	Next    string    `json:"next"`
	Missing []absence `json:"missing"`

	keys []string
}

// offer counts a row, and calls build only if the page has a place for it.
func (p *page[T]) offer(q *query, key string, build func() T) {
	if p.Total++; key <= q.After {
		return
	}
	if len(p.keys) < q.Limit || key < p.keys[q.Limit-1] {
		at, _ := slices.BinarySearch(p.keys, key)
		p.keys, p.Items = slices.Insert(p.keys, at, key), slices.Insert(p.Items, at, build())
		if len(p.keys) <= q.Limit {
			return
		}
		p.keys, p.Items = p.keys[:q.Limit], p.Items[:q.Limit]
	}
	p.Next = p.keys[q.Limit-1]
}

func pageOf[T row](q *query, rows []T, found func(T) bool) (p page[T]) {
	for _, r := range rows {
		if found(r) {
			p.offer(q, r.key(), func() T { return r })
		}
	}
	return p
}

// list merges the nodes' pages.
func list[T row](ctx context.Context, c *Console, ask question[query, page[T]], v url.Values) (any, error) {
	q, err := parseQuery(v)
	if err != nil {
		return nil, err
	}
	pages, missing := ask.gather(ctx, c, c.nodes(), q)
	all := page[T]{Items: []T{}, Missing: missing}
	total, more := 0, false
	for _, p := range pages {
		total, more = total+p.Total, more || p.Next != ""
		for _, item := range p.Items {
			all.offer(&q, item.key(), func() T { return item })
		}
	}
	if all.Total = total; more && len(all.keys) > 0 {
		all.Next = all.keys[len(all.keys)-1]
	}
	return all, nil
}

// newestFirst makes the key of a row that sorts by a time, in Unix nanoseconds.
func newestFirst(nanos int64, id string) string {
	return strconv.FormatUint(^uint64(max(nanos, 0)), 16) + "/" + id
}
