package evenstep

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/evenstep/evenstep/internal/metrics"
	"github.com/evenstep/evenstep/wire"
)

// Versions says which clients a server takes, by the version of the game's
// schema that they state. The zero value takes them all.
type Versions struct {
	// Current is the server's own version. The default is that of the generated
	// code that it links.
	Current uint32
	// Oldest is the lowest version that may log in. A client below it gets
	// wire.ErrUpdateRequired, and does not try again.
	Oldest uint32
	// UpdateURL is where such a client finds its update, in at most 2 KiB.
	UpdateURL string
	// UpdateKey names the text that it shows: "evenstep.update_required" by default.
	UpdateKey string
}

const maxUpdateText = 2 << 10

func (v Versions) current() uint32 { return cmp.Or(v.Current, wire.SchemaVersion()) }

func (v Versions) check() error {
	switch {
	case v.Oldest > v.current():
		return fmt.Errorf("evenstep: Config.Versions.Oldest is %d, above the schema's version of %d; raise (evenstep.version), or lower Oldest", v.Oldest, v.current())
	case max(len(v.UpdateURL), len(v.UpdateKey)) > maxUpdateText || !utf8.ValidString(v.UpdateURL+" "+v.UpdateKey):
		return errors.New("evenstep: Config.Versions.UpdateURL and UpdateKey must each be at most 2 KiB of UTF-8")
	}
	return nil
}

// maxLabelledVersions is how many versions, up to the server's own, have a
// label of their own. A client chooses its version, so there must be a bound.
const maxLabelledVersions = 32

func (v Versions) label(version uint32) string {
	switch current := v.current(); {
	case version == 0:
		return "none"
	case version > current:
		return "newer"
	case current-version >= maxLabelledVersions:
		return "older"
	}
	return strconv.Itoa(int(version))
}

type contractSeries struct {
	logins, deprecated, withheld, overBudget, dualRuns *metrics.Counters
}

func newContractSeries(m metrics.Maker) *contractSeries {
	return &contractSeries{
		logins:     m.Counter("client_versions", "Logins tried, by schema version: current, degraded or update_required.", "version", "result"),
		deprecated: m.Counter("deprecated_messages", "Uses of deprecated messages, in either direction.", "type", "version"),
		withheld:   m.Counter("messages_withheld", "Messages not sent to a client: too_new for it, or retired.", "type", "reason"),
		overBudget: m.Counter("over_budget", "Broadcasts and views over their budget, of bytes or of rate.", "type", "limit"),
		dualRuns:   m.Counter("dual_runs", "Sampled requests, by how the new handler compared with the old.", "type", "result"),
	}
}

// admitVersion returns the refusal of a client that is too old, or nil.
func (srv *Server) admitVersion(version uint32) (refusal *wire.Error) {
	v, result := srv.config.Versions, "current"
	if version < v.Oldest {
		result, refusal = "update_required", wire.ErrUpdateRequired.With("oldest", v.Oldest).With("url", v.UpdateURL)
		refusal.Key = cmp.Or(v.UpdateKey, refusal.Key)
	} else if version < v.current() {
		result = "degraded"
	}
	srv.contract.logins.WithLabelValues(v.label(version), result).Inc()
	return refusal
}

// Version returns the schema version that the client stated, or 0.
func (s *Session) Version() uint32 { return s.version }

// Supports reports whether messages of msg's type reach the client: they are
// not newer than it, nor past their last day. msg may be a nil pointer.
func (s *Session) Supports(msg wire.Message) bool {
	return s.srv.withholding(msg.WireType(), s.version) == ""
}

// Version returns the schema version of the member's client. It can change when
// the user logs in again, just before a Back hook with fresh set.
func (m *Member) Version() uint32 { return m.stream.version }

// Supports is [Session.Supports] for the member's client.
func (m *Member) Supports(msg wire.Message) bool {
	return m.room.srv.withholding(msg.WireType(), m.stream.version) == ""
}

// versioned reports whether some clients may not get messages of the type.
func versioned(typ *wire.Type) bool { return typ.Since != 0 || !typ.Until.IsZero() }

func (srv *Server) retired(typ *wire.Type) bool {
	return !typ.Until.IsZero() && !srv.Now().Before(typ.Until)
}

// withholding returns why a client of that version does not get the type, or "".
func (srv *Server) withholding(typ *wire.Type, version uint32) string {
	switch {
	case typ.Since > version:
		return "too_new"
	case srv.retired(typ):
		return "retired"
	}
	return ""
}

// withholds decides on one message for a client of that version, and counts it.
func (srv *Server) withholds(typ *wire.Type, version uint32) bool {
	reason := srv.withholding(typ, version)
	if reason == "" {
		srv.countDeprecated(typ, version)
		return false
	}
	srv.contract.withheld.WithLabelValues(typ.Name, reason).Inc()
	if reason == "retired" {
		srv.log.SampleAside(slog.LevelWarn, "a message past its last day was not sent", "type", typ.Name, "until", lastDay(typ))
	}
	return true
}

func (srv *Server) countDeprecated(typ *wire.Type, version uint32) {
	if !typ.Until.IsZero() {
		srv.contract.deprecated.WithLabelValues(typ.Name, srv.config.Versions.label(version)).Inc()
	}
}

func lastDay(typ *wire.Type) string { return typ.Until.UTC().Add(-1).Format(time.DateOnly) }

func errRetired(typ *wire.Type) *wire.Error {
	return wire.ErrRetired.With("message", typ.Name).With("until", lastDay(typ))
}
