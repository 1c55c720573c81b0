// Package deploy_test holds the dashboard, the alerting rules and the manual to
// the series that a server really has.
package deploy_test

import (
	"encoding/json"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/cluster"
	"github.com/evenstep/evenstep/cluster/verification"
	"github.com/evenstep/evenstep/console"
	"github.com/evenstep/evenstep/examples/demo"
	"github.com/evenstep/evenstep/examples/demo/fight"
	"github.com/evenstep/evenstep/examples/demo/pb"
	"github.com/evenstep/evenstep/internal/clustertest"
	"github.com/evenstep/evenstep/internal/inside"
	"github.com/evenstep/evenstep/p2p"
	"github.com/evenstep/evenstep/replay"
)

const prefix = "evenstep_"

// exposed has the sorted labels of each series. A histogram is there both by its
// own name and by those of its parts.
type exposed struct {
	labels map[string][]string
	ours   []string // without the prefix or those parts
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	return string(text)
}

// find returns the first group of each match.
func find(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

// scrape reads the metrics of a server that uses every package which has any.
func scrape(t *testing.T) exposed {
	store, err := replay.OpenFolder(t.TempDir(), replay.FolderConfig{})
	must(t, err)
	game := demo.New(demo.Config{Land: demo.Vale(), Replays: store, Wallets: demo.WalletFolder(t.TempDir())})
	srv := clustertest.Start(t, clustertest.Options{Game: func(srv *evenstep.Server, node *cluster.Node) {
		game.Host(srv)
		game.HostServices(node)
		evenstep.AllowHTTP[pb.ShopBuyReq](srv)
		verification.Define(node, store, verification.Config{})
		p2p.Host(srv, fight.Game, p2p.Config{Name: "among peers"})
		relay, err := p2p.ListenTURN(srv, p2p.TURNConfig{Addr: "127.0.0.1:0"})
		must(t, err)
		t.Cleanup(func() { _ = relay.Close() })
		_, err = console.Open(srv, console.Config{Addr: "127.0.0.1:0"})
		must(t, err)
	}}).Server
	inside.ServerOf(srv).Metrics().Reveal()
	w := httptest.NewRecorder()
	srv.Admin().ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/metrics", nil))

	e := exposed{labels: make(map[string][]string), ours: find(`(?m)^# TYPE evenstep_(\w+)`, w.Body.String())}
	for _, line := range regexp.MustCompile(`(?m)^(\w+)(.*)`).FindAllStringSubmatch(w.Body.String(), -1) {
		e.labels[line[1]] = slices.Sorted(slices.Values(find(`(\w+)="`, line[2])))
	}
	for _, name := range find(`(?m)^# TYPE (\w+) histogram`, w.Body.String()) {
		e.labels[name] = e.labels[name+"_count"]
	}
	return e
}

func (e exposed) want(t *testing.T, where, series string, labels []string) {
	t.Helper()
	has, found := e.labels[series]
	if !found {
		t.Errorf("%s names %s, which no server has", where, series)
		return
	}
	for _, label := range labels {
		if label != "instance" && !slices.Contains(has, label) { // Prometheus adds that one
			t.Errorf("%s gives %s the label %s, but it has %v", where, series, label, has)
		}
	}
}

// wantQuery takes a query together with the text that shows its labels.
func (e exposed) wantQuery(t *testing.T, where, query string) {
	t.Helper()
	labels := slices.Concat(
		find(`(\w+)`, strings.Join(find(`\b(?:by|on) \(([^)]*)`, query), " ")),
		find(`(\w+)(?:=|!=|=~|!~)"`, query), find(`\{\{ ?(?:\$labels\.)?(\w+) ?}}`, query),
	)
	names := find(`\b((?:evenstep|process|go)_\w+)`, query)
	if len(names) == 0 {
		t.Errorf("%s has a query without a series: %s", where, query)
	}
	for _, series := range names {
		e.want(t, where, series, labels)
	}
}

func TestSeries(t *testing.T) {
	e := scrape(t)

	t.Run("the server here has all that the source declares", func(t *testing.T) {
		declaration := regexp.MustCompile(`\.(?:Gauge|Counter|Seconds|Histogram)\("(\w+)", "`)
		must(t, filepath.WalkDir("..", func(path string, d fs.DirEntry, err error) error {
			if err == nil && (d.Name() == "node_modules" || path != ".." && d.Name()[0] == '.' && d.IsDir()) {
				return fs.SkipDir
			} else if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
				return nil // other tests make and remove folders meanwhile
			}
			source, _ := os.ReadFile(path)
			for _, match := range declaration.FindAllSubmatch(source, -1) {
				name := string(match[1])
				if !slices.ContainsFunc(e.ours, func(s string) bool { return s == name || s == name+"_total" || s == name+"_seconds" }) {
					t.Errorf("%s declares %s; use its package in scrape", path, name)
				}
			}
			return nil
		}))
	})

	t.Run("the dashboard", func(t *testing.T) {
		var dashboard struct {
			Panels []struct {
				Title, Type string
				Targets     []struct{ Expr, LegendFormat string }
			}
		}
		text := read(t, "dashboard.json")
		must(t, json.Unmarshal([]byte(text), &dashboard))
		e.wantQuery(t, "the list of instances", strings.Join(find(`label_values(.*?)"`, text), " "))
		for _, panel := range dashboard.Panels {
			if panel.Type != "row" && len(panel.Targets) == 0 {
				t.Errorf("%s shows nothing", panel.Title)
			}
			for _, target := range panel.Targets {
				e.wantQuery(t, panel.Title, target.Expr+" "+target.LegendFormat)
			}
		}
	})

	t.Run("the rules", func(t *testing.T) {
		tests, manual := read(t, "alerts_test.yml"), read(t, "../docs/deploying.md")
		for _, rule := range strings.Split(read(t, "alerts.yml"), "- alert: ")[1:] {
			name, rest, _ := strings.Cut(rule, "\n")
			e.wantQuery(t, name, rest)
			if !strings.Contains(tests, "alertname: "+name+"\n") || !strings.Contains(manual, "`"+strings.TrimPrefix(name, "Evenstep")+"`") {
				t.Errorf("%s needs both a test and a mention in deploying.md", name)
			}
		}
	})

	t.Run("operating.md explains each, or names the page that does", func(t *testing.T) {
		manual := read(t, "../docs/operating.md")
		pages := regexp.MustCompile("(?m)^\\| `(\\w+_)` \\|(.*)").FindAllStringSubmatch(manual, -1)
		for _, name := range e.ours {
			page, short := manual, name
			if at := slices.IndexFunc(pages, func(row []string) bool { return strings.HasPrefix(name, row[1]) }); at >= 0 {
				page, short = "", strings.TrimPrefix(name, pages[at][1])
				for _, file := range find(`\((\w+\.md)`, pages[at][2]) {
					page += read(t, "../docs/"+file)
				}
			}
			if !regexp.MustCompile("`(" + prefix + ")?(" + name + "|" + short + ")[`{]").MatchString(page) {
				t.Errorf("the manual does not explain %s", name)
			}
		}
	})

	t.Run("the manual", func(t *testing.T) {
		pages, err := filepath.Glob("../docs/*.md")
		must(t, err)
		for _, page := range pages {
			text := read(t, page)
			for _, series := range find(`\b(evenstep_\w+_(?:total|seconds|bucket))\b`, text) {
				e.want(t, page, series, nil)
			}
			for _, section := range strings.Split(text, "\n#") {
				prefix := append(find("the prefix `(evenstep_\\w*)`", section), prefix)[0]
				for _, cells := range seriesRows(section + "\n") {
					for _, mention := range find("`([^`]+)`", cells[0]) {
						name, labels, _ := strings.Cut(mention, "{")
						e.want(t, page, prefix+name, find("(\\w+)", labels+" "+strings.Join(find("`(\\w+)`", cells[1]), " ")))
					}
				}
			}
		}
	})
}

// seriesRows returns the names and the labels in each row of a page's tables of series.
func seriesRows(page string) (rows [][2]string) {
	for _, table := range find(`(?m)^(\| (?:Series|Histogram) \|.*\n(?:\|.*\n)+)`, page) {
		lines := strings.Split(strings.TrimSpace(table), "\n")
		for _, line := range lines[2:] {
			cells := strings.Split(line, "|")
			row := [2]string{cells[1]}
			if strings.Contains(lines[0], "| Label") {
				row[1], _, _ = strings.Cut(cells[2], ":") // values may follow
			}
			rows = append(rows, row)
		}
	}
	return rows
}
