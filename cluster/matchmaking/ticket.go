package matchmaking

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/evenstep/evenstep/internal/clustered"
	"github.com/evenstep/evenstep/sim"
	"github.com/evenstep/evenstep/wire"
)

// A Ticket is what a player, or a party's leader, asks for. Every field is optional.
type Ticket struct {
	// Rating and Data are the player's own, as in [Player].
	Rating float64
	Data   []byte
	// Party has the others who must be on the player's team, wherever they are
	// logged in. The game sees to their consent. The ticket counts as having the
	// mean of everyone's ratings.
	Party []Player
	// Version, of up to 256 bytes, is equal throughout a match: see [VersionOf].
	// The default is the session's schema version, which the party must share.
	Version string
	// Region is the only one to play in. Or else Latency has the round trips to up
	// to 32 regions, for a party the worst of its members'. A ticket with neither
	// meets only others with neither. A region's name has up to 64 bytes.
	Region  string
	Latency map[string]time.Duration
}

// VersionOf returns a [Ticket.Version] that is equal for equal simulations.
func VersionOf(id sim.Identity) string {
	return fmt.Sprintf("%q %q %d %x %x", id.Name, id.Version, id.Kit, id.Layout, id.Assets)
}

// A Player is one user of a ticket.
type Player struct {
	UserID string
	Rating float64
	// Data is up to 1 KiB for the hook that seats the player, such as a chosen hero.
	Data []byte
}

// A Match is teams that are to play each other.
type Match struct {
	// ID is random, and is never given to a second call of a hook.
	ID string
	// Teams has Config.Teams teams. In a short-handed match some may be empty.
	Teams           [][]Player
	Version, Region string

	teamSize int
}

// Roster returns the user ids team by team, with "" for each vacant place, as
// battle.Options takes them.
func (m Match) Roster() []string {
	var roster []string
	for _, team := range m.Teams {
		for _, p := range team {
			roster = append(roster, p.UserID)
		}
		roster = append(roster, make([]string, max(m.teamSize-len(team), 0))...)
	}
	return roster
}

// TeamPlaces returns a team's indexes in Roster, as battle.Match.JoinAt takes them.
func (m Match) TeamPlaces(team int) (places []int) {
	for i := range m.teamSize {
		places = append(places, team*m.teamSize+i)
	}
	return places
}

// Vacancy returns the match's vacant places with its version, region and mean
// rating. Set Seat and Done, and give it to [Queue.Offer].
func (m Match) Vacancy() Vacancy {
	v := Vacancy{Match: m.ID, Version: m.Version, Region: m.Region}
	all := slices.Concat(m.Teams...)
	for _, p := range all {
		v.Rating += p.Rating / float64(len(all))
	}
	for _, team := range m.Teams {
		v.Places = append(v.Places, max(m.teamSize-len(team), 0))
	}
	return v
}

// A Result is how a ticket ended for one of its players.
type Result struct {
	// Ticket is the id that Enter returned.
	Ticket string
	// Reason is nil if the player is in a match. Otherwise it is a *wire.Error, to
	// compare with errors.Is: wire.ErrNoMatch, wire.ErrTicketCancelled,
	// wire.ErrNoSession, wire.ErrShutdown, the error of the hook, or
	// wire.ErrOutcomeUnknown if the hook or its node was lost while it ran.
	Reason error
	// Match is Match.ID or Vacancy.Match, and Team the player's team in it.
	Match  string
	Team   int
	Waited time.Duration
}

// Blame returns an error for [Config.Start] or [Vacancy.Seat] that ends one
// user's ticket with reason, or wire.ErrTicketCancelled if that is nil. The other
// tickets wait on.
func Blame(userID string, reason *wire.Error) error {
	return &blame{userID, cmp.Or(reason, wire.ErrTicketCancelled)}
}

type blame struct {
	user   string
	reason *wire.Error
}

func (b *blame) Error() string { return fmt.Sprintf("matchmaking: the user %q: %v", b.user, b.reason) }

func checkRating(rating float64) *wire.Error {
	switch {
	case math.IsNaN(rating):
		return wire.Invalid("rating", "finite", "")
	case rating > maxRating:
		return wire.Invalid("rating", "max", "1e12")
	case rating < -maxRating:
		return wire.Invalid("rating", "min", "-1e12")
	}
	return nil
}

func checkPlayers(players []Player, teamSize int) *wire.Error {
	if len(players) > teamSize {
		return wire.Invalid("party", "max_count", strconv.Itoa(teamSize-1))
	}
	for i, p := range players {
		if slices.ContainsFunc(players[:i], func(o Player) bool { return o.UserID == p.UserID }) {
			return wire.Invalid("party", "unique", "")
		}
		if len(p.Data) > maxData {
			return wire.Invalid("data", "max_len", strconv.Itoa(maxData))
		}
		if err := checkRating(p.Rating); err != nil {
			return err
		}
	}
	return nil
}

// routes returns the regions that the ticket could play in, nearest first.
func (t *Ticket) routes() (routes []route, _ *wire.Error) {
	switch {
	case len(t.Latency) == 0:
		return []route{{Region: t.Region}}, clustered.CheckText("region", t.Region, maxName)
	case t.Region != "":
		return nil, wire.Invalid("latency", "max_count", "0")
	case len(t.Latency) > maxRegions:
		return nil, wire.Invalid("latency", "max_count", strconv.Itoa(maxRegions))
	}
	for region, latency := range t.Latency {
		if latency < 0 {
			return nil, wire.Invalid("latency", "min", "0")
		}
		if err := clustered.CheckText("region", region, maxName); err != nil {
			return nil, err
		}
		routes = append(routes, route{region, float64(latency) / float64(time.Millisecond)})
	}
	slices.SortFunc(routes, func(a, b route) int {
		return cmp.Or(cmp.Compare(a.Latency, b.Latency), cmp.Compare(a.Region, b.Region))
	})
	return routes, nil
}
