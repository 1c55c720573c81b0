// Package check is `evenstep check`: it compares a schema with an older state
// of it, lints it and keeps its lock file. It owns the files and the calls to
// git; its subpackages only judge. It never uses the network.
package check

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"time"

	"github.com/evenstep/evenstep/internal/check/breaking"
	"github.com/evenstep/evenstep/internal/check/contract"
	"github.com/evenstep/evenstep/internal/check/finding"
	"github.com/evenstep/evenstep/internal/check/lint"
	"github.com/evenstep/evenstep/internal/check/size"
	"github.com/evenstep/evenstep/internal/gen"
	"github.com/evenstep/evenstep/internal/wholefile"
)

// defaultMembers is the size of the room that is printed if nothing gives one.
const defaultMembers = 10

// Config says what to check.
type Config struct {
	// Dir is the schema's folder.
	Dir string
	// Against is a folder, a lock file or a git revision. Empty means the lock
	// file in Dir, if there is one.
	Against string
	// WriteLock updates the lock file in Dir if the check passes. Against must
	// be empty, so that it is judged against what it replaces.
	WriteLock bool
	// AcceptBreaking lets WriteLock record breaking changes.
	AcceptBreaking bool
	// Frozen fails the check unless the lock file in Dir is up to date.
	Frozen bool
	// Strict makes warnings fail the check.
	Strict bool
	// JSONNames guards the names of all fields and enum values, as the JSON
	// codec does for its messages.
	JSONNames bool
	// Members is the size of the room to print. Zero means that of the schema's
	// room_budget.
	Members int
	// System is as in [gen.Config]. Evenstep's own messages are not linted: the
	// server sends them itself, outside any room's budget.
	System bool
	// Now decides which deprecated messages have expired. Zero means the present.
	Now time.Time
}

// A Report is the outcome of a check that could be carried out.
type Report struct {
	Findings finding.List
	// Room has no members if there is nothing to print.
	Room size.Load
	// Failure is nil if the check passed.
	Failure error

	summary string
}

// Run checks a schema. Its error is for input that it cannot read or a lock
// file that it cannot write; the verdict is the report's.
func Run(ctx context.Context, c Config) (*Report, error) {
	if err := c.validate(); err != nil {
		return nil, err
	}
	schema, err := gen.Compile(ctx, c.Dir, c.System)
	if err != nil {
		return nil, err
	}
	old, err := loadBaseline(ctx, c)
	if err != nil {
		return nil, err
	}
	cur := contract.Of(schema)
	var diff breaking.Result
	r := &Report{summary: "not compared: " + old.name}
	if old.contract != nil {
		diff = breaking.Compare(old.contract, cur, breaking.Options{Now: cmp.Or(c.Now, time.Now()), JSON: c.JSONNames})
		r.summary = "compatible with " + old.name
	}
	if !c.System {
		diff.Findings = append(diff.Findings, lint.Run(schema, cur, diff.Added)...)
	}
	r.Findings = diff.Findings.Sorted()

	members := defaultMembers
	if schema.RoomBudget != nil {
		members = schema.RoomBudget.Members
	}
	if load := size.Room(schema, cmp.Or(c.Members, members)); len(load.Rows) > 0 || c.Members > 0 {
		r.Room = load
	}

	r.Failure = c.judge(r.Findings, old.name)
	switch {
	case r.Failure != nil:
	case c.WriteLock:
		r.summary = "wrote " + c.lockPath()
		if n := r.Findings.Count(finding.Breaking); n > 0 {
			r.summary += ", accepting " + count(n, "breaking change")
		}
		return r, replaceFile(c.lockPath(), cur.Lock())
	case c.Frozen && (old.contract == nil || !bytes.Equal(old.contract.Lock(), cur.Lock())):
		r.Failure = fmt.Errorf("%s is missing or out of date, so it does not guard the newest changes; run `evenstep check %s --write-lock` and commit it", c.lockPath(), c.Dir)
	}
	return r, nil
}

func (c Config) lockPath() string { return filepath.Join(c.Dir, contract.LockName) }

func (c Config) validate() error {
	switch {
	case c.Against != "" && (c.WriteLock || c.Frozen):
		return errors.New("--write-lock and --frozen compare with the folder's own lock file; leave out --against")
	case c.WriteLock && c.Frozen:
		return errors.New("--frozen forbids what --write-lock does; give one of them")
	case c.AcceptBreaking && !c.WriteLock:
		return errors.New("--accept-breaking records a change in the lock file; add --write-lock")
	case c.Members < 0:
		return fmt.Errorf("a room cannot have %d members", c.Members)
	}
	return nil
}

func (c Config) judge(findings finding.List, against string) error {
	var reasons []string
	broken := findings.Count(finding.Breaking) > 0 && !c.AcceptBreaking
	if broken {
		reasons = append(reasons, count(findings.Count(finding.Breaking), "breaking change")+" against "+against)
	}
	if n := findings.Count(finding.Error); n > 0 {
		reasons = append(reasons, count(n, "error"))
	}
	if n := findings.Count(finding.Warning); n > 0 && c.Strict {
		reasons = append(reasons, count(n, "warning")+" under --strict")
	}
	if len(reasons) == 0 {
		return nil
	}
	text := c.Dir + " has " + strings.Join(reasons, " and ")
	if c.WriteLock {
		text += "; the lock file is unchanged"
		if broken {
			text += ". If no client in the field depends on what changed, add --accept-breaking"
		}
	}
	return errors.New(text)
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

// Print writes the room and the verdict of a check that passed to out, and the
// findings to diagnostics.
func (r *Report) Print(out, diagnostics io.Writer) {
	if r.Room.Members > 0 {
		r.Room.Print(out)
	}
	for _, f := range r.Findings {
		fmt.Fprintln(diagnostics, f)
	}
	if r.Failure == nil {
		fmt.Fprintln(out, r.summary)
	}
}

// replaceFile leaves the old file whole if it fails: what a lock file has
// retired is written nowhere else.
func replaceFile(path string, text []byte) error {
	if err := wholefile.Write(path, text, 0o666); err != nil {
		return fmt.Errorf("writing %s: %w", path, err)
	}
	return nil
}
