package console

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"strconv"
	"time"

	"github.com/evenstep/evenstep/internal/fleet"
	"github.com/evenstep/evenstep/internal/shelf"
	"github.com/evenstep/evenstep/internal/textfile"
)

// A keeper stores the policy. Its methods are called one at a time.
type keeper interface {
	// read returns nil if nothing was ever stored.
	read(context.Context) ([]byte, error)
	// update replaces what is stored, with no other change in between.
	update(ctx context.Context, edit func(old []byte) (next []byte, revision uint64, _ error)) error
	// place is for the page: "nats", "file" or "memory".
	place() string
}

// A file keeps the policy of one process; with no path, nothing.
type file struct{ path string }

func (f file) place() string {
	if f.path == "" {
		return "memory"
	}
	return "file"
}

func (f file) read(context.Context) ([]byte, error) {
	if f.path == "" {
		return nil, nil
	}
	data, err := textfile.Read(f.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return data, err
}

func (f file) update(ctx context.Context, edit func([]byte) ([]byte, uint64, error)) error {
	data, err := f.read(ctx)
	if err == nil {
		data, _, err = edit(data)
	}
	if err != nil || f.path == "" {
		return err
	}
	folder, err := shelf.Open(filepath.Dir(f.path))
	if err != nil {
		return err
	}
	return folder.Put(ctx, filepath.Base(f.path), data)
}

// The names in the ledger. The revision is kept apart too, so that asking whether
// anything has changed is cheap.
const (
	policyName   = "console/policy"
	revisionName = "console/revision"
)

// A stash keeps the policy of a fleet.
type stash struct{ fleet.Ledger }

func (s stash) place() string                            { return "nats" }
func (s stash) read(ctx context.Context) ([]byte, error) { return s.Stashed(ctx, policyName) }

func (s stash) update(ctx context.Context, edit func([]byte) ([]byte, uint64, error)) error {
	lease, err := s.lease(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = lease.Release(ctx, false) }() // if it fails, the ledger goes on trying
	old, err := s.read(ctx)
	if err != nil {
		return err
	}
	next, revision, err := edit(old)
	if err != nil {
		return err
	}
	// The revision goes first: alone it only makes the nodes read in vain.
	if err := s.Stash(ctx, revisionName, strconv.AppendUint(nil, revision, 10)); err != nil {
		return err
	}
	if lease.State() != fleet.Held {
		return errors.New("this node has lost touch with NATS, and changed nothing")
	}
	return s.Stash(ctx, policyName, next)
}

func (s stash) lease(ctx context.Context) (fleet.Lease, error) {
	for {
		lease, err := s.Acquire(ctx, policyName, nil)
		if _, taken := errors.AsType[*fleet.Taken](err); !taken {
			return lease, err
		}
		select {
		case <-time.After(25 * time.Millisecond):
		case <-ctx.Done():
			return nil, errors.New("another node is changing the bans; try again")
		}
	}
}

// has reports whether the stored policy is known to be that revision.
func (s stash) has(ctx context.Context, revision uint64) bool {
	data, err := s.Stashed(ctx, revisionName)
	return err == nil && (string(data) == strconv.FormatUint(revision, 10) || data == nil && revision == 0)
}
