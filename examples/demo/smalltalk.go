package demo

import (
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/examples/demo/pb"
)

// lull is how long a bot must have heard nothing before it speaks. It keeps a
// crowd of 200 as calm as one of 5.
const lull = 5 * time.Second

var remarks = []string{
	"Lovely day for a walk.", "Is that fresh bread I smell?", "I threw a coin in. No luck yet.",
	"Has anyone seen my hat?", "They say the fountain never freezes.", "One more lap, then tea.",
	"I only came out for milk.", "Click the gate. It really shuts.", "That's 9,000 steps today.",
	"I lost signal in the woods. Missed nothing!", "Who let the slimes in?", "Race you to the bridge!",
	"My feet know the way.", "The wolves are plotting something.", "I could watch that water all day.",
	"Try cutting your connection. We'll wait.", "Open a second tab and meet yourself.", "Was it always this uphill?",
	"The florist is out of tulips again.", "I'm not lost, I'm exploring.", "Someone should bring a guitar.",
	"There are ogres in the ruins.", "Left foot, right foot. I've got this.", "Meet you by the fountain?",
	"I've counted the cobbles. Twice.", "Two scoops, I think. Maybe three.", "A pier leads out to the island.",
}

// An @ stands for the name of whoever spoke.
var replies = []string{
	"Hello, @!", "Good to see you, @.", "Well said, @.", "I'm only a bot, @, but I agree.",
	"Good day, @!", "Tell me more, @.", "Ha! Good one, @.",
}

// smallTalk decides what one bot says.
type smallTalk struct {
	mu       sync.Mutex // the client's callbacks write, and the bot reads
	recent   []string   // lines not to repeat
	lastLine time.Time
	replyTo  string // the name of a person whose line is the newest
}

// listen must be called before the bot joins.
func listen(c *client.Client) *smallTalk {
	s := &smallTalk{lastLine: time.Now()}
	client.On(c, s.hear)
	return s
}

func (s *smallTalk) hear(line *pb.ChatLine, _ *client.Seat) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastLine, s.replyTo = time.Now(), ""
	if line.Role == pb.Role_ROLE_PERSON {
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
