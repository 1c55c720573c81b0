package check

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/tools/txtar"

	"github.com/evenstep/evenstep/internal/check/contract"
	"github.com/evenstep/evenstep/internal/check/finding"
)

var today = time.Date(2027, 6, 15, 23, 0, 0, 0, time.UTC)

var (
	fieldOption = regexp.MustCompile(`([\[,] ?)@(\w+)`)
	option      = regexp.MustCompile(`@(\w+)`)
	hasSyntax   = regexp.MustCompile(`^\s*(syntax|edition)`)
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// write puts a schema, in the shorthand of testdata, into dir.
func write(t testing.TB, dir, schema string) string {
	t.Helper()
	for _, file := range strings.Split("a.proto\n"+schema, "\nfile ") {
		name, text, _ := strings.Cut(file, "\n")
		if strings.Contains(text, "@") {
			text = option.ReplaceAllString(fieldOption.ReplaceAllString(text, "$1(evenstep.$2)"), "option (evenstep.$1)")
			text += "\nimport \"evenstep/options.proto\";"
		}
		if !hasSyntax.MatchString(text) {
			text = "syntax = \"proto3\";\n\n" + text
		}
		path := filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o777))
		must(t, os.WriteFile(path, []byte(text), 0o666))
	}
	return dir
}

func run(t testing.TB, c Config) *Report {
	t.Helper()
	c.Now = today
	r, err := Run(t.Context(), c)
	must(t, err)
	return r
}

// rules returns the rules of all findings but notes; an error's ends in "!".
func rules(r *Report) []string {
	var names []string
	for _, f := range r.Findings {
		if f.Level == finding.Error {
			names = append(names, f.Rule+"!")
		} else if f.Level != finding.Note {
			names = append(names, f.Rule)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func eachPair(t *testing.T, file string, test func(t *testing.T, old, cur string, want []string)) {
	archive, err := txtar.ParseFile(filepath.Join("testdata", file))
	must(t, err)
	for _, pair := range archive.Files {
		title, want, _ := strings.Cut(pair.Name, ":")
		old, cur, changed := strings.Cut(string(pair.Data), "=>")
		if !changed {
			cur = old
		}
		t.Run(title, func(t *testing.T) {
			t.Parallel()
			test(t, write(t, t.TempDir(), old), write(t, t.TempDir(), cur), strings.Fields(want))
		})
	}
}

func TestEachChangeGetsItsVerdictFromAFolderAndFromALock(t *testing.T) {
	for _, file := range []string{"protobuf.txt", "options.txt"} {
		eachPair(t, file, func(t *testing.T, old, cur string, want []string) {
			// Lint has its own pairs, and System leaves it out.
			system := file == "options.txt"
			fromFolder := run(t, Config{Dir: cur, Against: old, System: system})
			run(t, Config{Dir: old, WriteLock: true, System: system})
			fromLock := run(t, Config{Dir: cur, Against: filepath.Join(old, contract.LockName), System: system})
			for _, r := range []*Report{fromFolder, fromLock} {
				if got := rules(r); !slices.Equal(got, want) {
					t.Errorf("got %v, want %v", r.Findings, want)
				}
				onlyWarns := slices.ContainsFunc(r.Findings, func(f finding.Finding) bool {
					return f.Rule == "field-presence" || f.Rule == "rate-lowered" || strings.Contains(f.Text, "less time than")
				})
				if (r.Failure != nil) != (len(want) > 0 && !onlyWarns) {
					t.Errorf("the failure is %v, with %v", r.Failure, r.Findings)
				}
				for _, f := range r.Findings {
					if _, err := os.Stat(f.At.File); err != nil || f.At.Line < 1 || strings.Contains(f.Text, "%!") {
						t.Errorf("malformed: %v", f)
					}
				}
			}
		})
	}
}

func TestEachConventionWarnsOrFails(t *testing.T) {
	eachPair(t, "lint.txt", func(t *testing.T, old, cur string, want []string) {
		r := run(t, Config{Dir: cur, Against: old})
		if got := rules(r); !slices.Equal(got, want) || len(r.Findings) != len(want) {
			t.Errorf("got %v, want %v", r.Findings, want)
		}
		if (r.Failure != nil) != strings.Contains(strings.Join(want, ""), "!") {
			t.Errorf("the failure is %v, with %v", r.Failure, r.Findings)
		}
		if strict := (Config{Strict: true}).judge(r.Findings, old); (strict != nil) != (len(want) > 0) {
			t.Errorf("the strict failure is %v, with %v", strict, r.Findings)
		}
	})
}
