package console

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/evenstep/evenstep/wire"
)

const (
	policyVersion = 1
	damaged       = "the stored bans are damaged (%w); mend or remove them"
)

// A policy says who may play. It is stored as JSON, and never changes once it is
// in force.
type policy struct {
	Version int `json:"version"`
	// Revision counts the changes.
	Revision    uint64         `json:"revision"`
	Bans        map[string]ban `json:"bans"` // by user
	Maintenance maintenance    `json:"maintenance"`
}

type ban struct {
	User   string    `json:"user"`
	Reason string    `json:"reason"`
	Since  time.Time `json:"since"`
	Until  time.Time `json:"until,omitzero"`
}

func (b ban) key() string             { return newestFirst(b.Since.UnixNano(), b.User) }
func (b ban) over(now time.Time) bool { return !b.Until.IsZero() && !now.Before(b.Until) }

type maintenance struct {
	On     bool     `json:"on"`
	Reason string   `json:"reason"`
	Allow  []string `json:"allow"` // sorted
	// EndSessions also puts out those who are playing.
	EndSessions bool `json:"end_sessions"`
}

// parsePolicy takes nil for a policy that was never stored.
func parsePolicy(data []byte) (*policy, error) {
	p := &policy{Version: policyVersion}
	if data != nil {
		var head struct {
			Version int `json:"version"`
		}
		if err := json.Unmarshal(data, &head); err != nil {
			return nil, fmt.Errorf(damaged, err)
		} else if head.Version < 1 {
			return nil, fmt.Errorf(damaged, errors.New("no version"))
		} else if head.Version > policyVersion {
			return nil, fmt.Errorf("the stored bans have version %d, and this release reads only %d; run a newer one", head.Version, policyVersion)
		}
		if err := json.Unmarshal(data, p); err != nil {
			return nil, fmt.Errorf(damaged, err)
		}
	}
	if p.Bans == nil {
		p.Bans = make(map[string]ban)
	}
	for user, b := range p.Bans { // the key is what is enforced, so a list must show it
		b.User = user
		p.Bans[user] = b
	}
	p.Maintenance.Allow = append([]string{}, slices.Sorted(slices.Values(p.Maintenance.Allow))...)
	return p, nil
}

// refusal returns why a user may not log in or, if playing, may not stay; or nil.
func (p *policy) refusal(user string, playing bool, now time.Time) *wire.Error {
	if b, found := p.Bans[user]; found && !b.over(now) {
		refusal := wire.ErrBanned.With("reason", b.Reason)
		if !b.Until.IsZero() {
			refusal = refusal.With("until", b.Until.UTC().Format(time.RFC3339))
		}
		return refusal
	}
	if m := &p.Maintenance; m.On && (!playing || m.EndSessions) {
		if _, allowed := slices.BinarySearch(m.Allow, user); !allowed {
			return wire.ErrMaintenance.With("reason", m.Reason)
		}
	}
	return nil
}
