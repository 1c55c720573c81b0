package demo

import (
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/examples/demo/pb"
	"github.com/evenstep/evenstep/wire"
)

// lull is how long a room must have been quiet before a bot speaks. It keeps a
// room of 40 bots as calm as one of 5.
const lull = 6 * time.Second

var remarks = []string{
	"Lovely evening for a walk.", "Is that fresh bread I smell?", "I threw a coin in. No luck yet.",
	"Has anyone seen my hat?", "They say the fountain never freezes.", "One more lap, then tea.",
	"I only came out for milk.", "The bookshop has a new cat.", "That's 9,000 steps today.",
	"I lost signal in the lift. Missed nothing!", "Who hangs all those lanterns?", "Race you to the café!",
	"My feet know the way.", "The pigeons are plotting something.", "I could watch that water all day.",
	"Try cutting your connection. We'll wait.", "Open a second tab and meet yourself.", "Was it always this uphill?",
	"The florist is out of tulips again.", "I'm not lost, I'm exploring.", "Someone should bring a guitar.",
	"What a sky tonight.", "Left foot, right foot. I've got this.", "Meet you by the fountain?",
	"I've counted the cobbles. Twice.", "Two scoops, I think. Maybe three.", "That clock is never wrong.",
}

// An @ stands for the name of whoever spoke.
var replies = []string{
	"Hello, @!", "Good to see you, @.", "Well said, @.", "I'm only a bot, @, but I agree.",
	"Evening, @!", "Tell me more, @.", "Ha! Good one, @.",
}

// smallTalk decides what one bot says.
type smallTalk struct {
	mu       sync.Mutex // the client's callbacks write, and the bot reads
	people   map[uint32]bool
	recent   []string // lines not to repeat
	lastLine time.Time
	replyTo  string // the name of a person whose line is the newest
}

// listen must be called before the bot joins.
func listen(c *client.Client) *smallTalk {
	s := &smallTalk{people: make(map[uint32]bool), lastLine: time.Now()}
	subscribe(c, s, func(snapshot *pb.Snapshot) {
		clear(s.people)
		for _, p := range snapshot.Players {
			s.people[p.Id] = !p.Bot
		}
	})
	subscribe(c, s, func(changed *pb.PlayerChanged) { s.people[changed.Player.GetId()] = !changed.Player.GetBot() })
	subscribe(c, s, func(left *pb.PlayerLeft) { delete(s.people, left.Id) })
	subscribe(c, s, s.hear)
	return s
}

func subscribe[Msg any, PMsg wire.Pointer[Msg]](c *client.Client, s *smallTalk, fn func(PMsg)) {
	client.On(c, func(msg PMsg, _ *client.Seat) {
		s.mu.Lock()
		defer s.mu.Unlock()
		fn(msg)
	})
}

func (s *smallTalk) hear(line *pb.Line) {
	s.lastLine, s.replyTo = time.Now(), ""
	if s.people[line.Player] {
		s.replyTo = line.Name
	}
	s.recent = append(s.recent[max(0, len(s.recent)-len(remarks)/2):], line.Text)
}

// next returns a line or, more often, "".
func (s *smallTalk) next() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if name := s.replyTo; name != "" {
		s.replyTo = ""
		return strings.Replace(replies[rand.N(len(replies))], "@", name, 1)
	}
	remark := remarks[rand.N(len(remarks))]
	if time.Since(s.lastLine) < lull || rand.N(4) != 0 || slices.Contains(s.recent, remark) {
		return ""
	}
	return remark
}
