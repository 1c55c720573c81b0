package demo

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/evenstep/evenstep/evensteptest"
	"github.com/evenstep/evenstep/examples/demo/pb"
	"github.com/evenstep/evenstep/netsim"
	"github.com/evenstep/evenstep/wire"
)

func TestChatIsBoundedInLengthRateAndHistory(t *testing.T) {
	inLand(t, vale, func(t *testing.T, server *evensteptest.Server) {
		ann := visit(t, server, "Ann", "")
		ann.say(t, strings.Repeat("é", 201))
		settle()
		if refusals := heard[*wire.Error](ann); len(refusals) != 1 || !errors.Is(refusals[0], wire.ErrInvalidField) {
			t.Errorf("a long line: %v", refusals)
		}
		const burst, total = 15, 45
		for n, text := range numbered("line ", 0, total) {
			ann.say(t, text)
			if n%burst != burst-1 {
				continue
			}
			if settle(); len(heard[*pb.ChatLine](ann)) > n {
				t.Errorf("%d lines passed in a second", burst)
			}
			time.Sleep(10 * time.Second)
		}
		history := heard[*pb.ChatHistory](visit(t, server, "Bob", ""))[0].Lines
		if want := numbered("line ", total-maxHistory, total); !slices.Equal(texts(history), want) {
			t.Errorf("a newcomer got %q", texts(history))
		}
	})
}

func TestAnOutageShowsAsAwayAndLosesNoLine(t *testing.T) {
	inLand(t, vale, func(t *testing.T, server *evensteptest.Server) {
		ann, bob := visit(t, server, "Ann", ""), visit(t, server, "Bob", "")
		ann.Link.Silence(netsim.Both)
		for n := range 12 {
			ann.say(t, fmt.Sprint("Ann ", n))
			bob.say(t, fmt.Sprint("Bob ", n))
			time.Sleep(3 * time.Second)
		}
		wasAway := bob.sees(ann).State().Away
		ann.Link.Restore()
		time.Sleep(20 * time.Second)

		want := append(numbered("Bob ", 0, 12), numbered("Ann ", 0, 12)...)
		for _, v := range []*visitor{ann, bob} {
			if got := texts(heard[*pb.ChatLine](v)); !slices.Equal(got, want) {
				t.Errorf("heard %q", got)
			}
		}
		if now := bob.sees(ann).State(); !wasAway || now.Away {
			t.Errorf("Ann was away: %v, and is now %v", wasAway, now)
		}
	})
}

func TestSpeechCarriesOnlySoFar(t *testing.T) {
	inLand(t, vale, func(t *testing.T, server *evensteptest.Server) {
		ann, bob := visit(t, server, "Ann", ""), visit(t, server, "Bob", "")
		bob.walk(t, 105, 57.5)
		bob.say(t, "far")
		ann.say(t, "near")
		settle()
		history := heard[*pb.ChatHistory](visit(t, server, "Cy", ""))[0].Lines
		for _, lines := range [][]*pb.ChatLine{heard[*pb.ChatLine](ann), history} {
			if !slices.Equal(texts(lines), []string{"near"}) {
				t.Errorf("heard %q", texts(lines))
			}
		}
	})
}
