package battle

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/internal/shelf"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/sim"
	"github.com/evenstep/evenstep/wire"
)

// maxVersions is how many of a kind may be published at once.
const maxVersions = 16

// maxFetches is how often one guest is sent a match's module.
const maxFetches = 16

// A build is one version of a kind's simulation. It never changes.
type build struct {
	sim.Program
	*sim.Description
	module   []byte   // nil without one, and then sum is zero
	sum      [32]byte // its SHA-256
	unproven bool     // the module is only said to be the Program
}

func newBuild(program sim.Program, module []byte) (*build, error) {
	d, err := program.Describe()
	if err != nil {
		return nil, err
	}
	if max(len(d.Identity.Name), len(d.Identity.Version)) > 1024 {
		return nil, errors.New("the game's Name or Version is over 1,024 bytes")
	}
	b := &build{Program: program, Description: d}
	if own, ok := program.(interface{ Bytes() []byte }); ok {
		b.module = own.Bytes()
	} else if len(module) > 0 {
		b.module, b.unproven = bytes.Clone(module), true
	}
	if b.module != nil {
		b.sum = sha256.Sum256(b.module)
	}
	return b, nil
}

// Publish makes program the kind's newest version, beside the others. Running
// matches finish on their own. module is as Config.Module, and may be nil.
//
// The program must have the kind's game's name. If its identity is published
// already it is made the newest again, and may gain a module but not change it.
func (k *Kind) Publish(program sim.Program, module []byte) error {
	b, err := newBuild(program, module)
	if err != nil {
		return fmt.Errorf("battle: cannot publish: %w", err)
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	i := slices.IndexFunc(k.builds, func(old *build) bool { return old.Identity == b.Identity })
	switch name := k.builds[0].Identity.Name; {
	case b.Identity.Name != name:
		return fmt.Errorf("battle: cannot publish the game %q to a kind that runs %q", b.Identity.Name, name)
	case i >= 0 && k.builds[i].module == nil:
	case i >= 0 && k.builds[i].sum != b.sum:
		return fmt.Errorf("battle: version %q is published with another module; give the new one another Version", b.Identity.Version)
	case i >= 0:
		b = k.builds[i]
	case len(k.builds) == maxVersions:
		return fmt.Errorf("battle: %d versions are published; retire one first", maxVersions)
	}
	k.builds = append([]*build{b}, without(k.builds, b.Identity)...)
	return nil
}

// Retire starts no more matches of a version. It refuses the last.
func (k *Kind) Retire(version sim.Identity) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	rest := without(k.builds, version)
	switch len(rest) {
	case len(k.builds):
		return fmt.Errorf("battle: version %q with that identity is not published", version.Version)
	case 0:
		return fmt.Errorf("battle: version %q is the last; publish another first", version.Version)
	}
	k.builds = rest
	return nil
}

// without makes a copy, since readers keep the list after unlocking.
func without(builds []*build, id sim.Identity) []*build {
	return slices.DeleteFunc(slices.Clone(builds), func(b *build) bool { return b.Identity == id })
}

func (k *Kind) published() []*build {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.builds
}

// Versions returns those that are published, newest first.
func (k *Kind) Versions() (versions []sim.Identity) {
	for _, b := range k.published() {
		versions = append(versions, b.Identity)
	}
	return versions
}

func (k *Kind) buildOf(id sim.Identity) *build {
	builds := k.published()
	if i := slices.IndexFunc(builds, func(b *build) bool { return b.Identity == id }); i >= 0 {
		return builds[i]
	}
	return nil
}

// Modules serves the modules of the published versions and of running matches,
// at any path that ends in SHA256.wasm, for caches to keep for ever.
func (k *Kind) Modules() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := path.Base(r.URL.Path)
		named := func(b *build) bool { return b.module != nil && path.Base(shelf.Module(b.sum)) == name }
		builds := slices.Clone(k.published())
		if !slices.ContainsFunc(builds, named) {
			for _, found := range k.matches.Range {
				if r := found.(*Match).room; r != nil && !slices.Contains(builds, r.build) {
					builds = append(builds, r.build)
				}
			}
		}
		i := slices.IndexFunc(builds, named)
		if i < 0 {
			w.Header().Set("Cache-Control", "no-store") // it may be about to be published
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/wasm")
		w.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
		w.Header().Set("ETag", fmt.Sprintf(`"%x"`, builds[i].sum))
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(builds[i].module))
	})
}

// fetch sends the match's module, once at a time for each guest. The transfer
// ends with the match.
func (r *room) fetch(m *evenstep.Member, _ *syspb.BattleFetchReq) (*syspb.BattleFetchRsp, error) {
	g, b, s := r.members[m], r.build, r.kind.srv.Session(m.UserID())
	switch {
	case b.module == nil:
		return nil, wire.ErrWrongBuild.With("cause", "the server has no module of this version")
	case s == nil:
		return nil, wire.ErrNoSession
	case g.fetching:
		return &syspb.BattleFetchRsp{}, nil
	case g.fetches == maxFetches:
		r.kind.series.fetchesRefused.Inc()
		return nil, wire.ErrWrongBuild.With("cause", "the module was sent too often in this match")
	}
	g.fetching, g.fetches = true, g.fetches+1
	ctx, cancel := context.WithCancel(r.kind.inside.Draining())
	r.kind.inside.Go(func(context.Context) {
		select {
		case <-r.match.done:
			cancel()
		case <-ctx.Done():
		}
	})
	r.kind.inside.Go(func(context.Context) {
		defer cancel()
		err := s.Transfer(ctx, &syspb.BattleModule{Sha256: b.sum[:]}, bytes.NewReader(b.module), wire.TransferOptions{Size: int64(len(b.module))})
		if err != nil && ctx.Err() == nil {
			r.log("a module could not be sent", "user", s.UserID(), "error", err)
		}
		r.match.post(func(*room) { g.fetching = false })
	})
	return &syspb.BattleFetchRsp{}, nil
}
