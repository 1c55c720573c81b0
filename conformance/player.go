package main

import (
	"bufio"
	"fmt"
	"io"
	"os/exec"
	"strings"

	"github.com/evenstep/evenstep/conformance/internal/pb"
	"github.com/evenstep/evenstep/netsim"
)

const maxLine = 4 << 20

// A player is a running driver, its reports, and its link to the server.
type player struct {
	*journal
	*gateway
	url    string
	user   string
	orders io.Writer
}

func (s *stage) start(d *driver, profile netsim.Profile) *player {
	s.players++
	p := &player{
		journal: newJournal(fmt.Sprintf("%s %d", d.name, s.players), &s.transcript),
		gateway: openGateway(s.ctx, s.network.Link(profile)),
	}
	p.url = s.scheme + "://" + p.address
	cmd := exec.CommandContext(s.ctx, d.command[0], d.command[1:]...)
	cmd.Stderr = &s.transcript
	orders, err := cmd.StdinPipe()
	must(err)
	reports, err := cmd.StdoutPipe()
	must(err)
	must(cmd.Start())
	p.orders = orders
	var spoil spoiler
	if d.broken {
		spoil = s.spoil
	}
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		p.read(reports, spoil)
		p.end(fmt.Sprint("has exited: ", cmd.Wait()))
	}()
	s.cleanups = append(s.cleanups, func() { <-exited })
	return p
}

func (p *player) read(reports io.Reader, spoil spoiler) {
	history := map[string][]entry{}
	lines := bufio.NewScanner(reports)
	lines.Buffer(nil, maxLine)
	for lines.Scan() {
		words := strings.Split(lines.Text(), "\t")
		kind, passed := words[0], []entry{words[1:]}
		if kind == "fault" {
			p.end("has failed: " + strings.Join(words[1:], " "))
		}
		if spoil != nil {
			history[kind] = append(history[kind], passed[0])
			passed = spoil(kind, history[kind])
		}
		for _, e := range passed {
			p.add(kind, e)
		}
	}
	if err := lines.Err(); err != nil {
		p.end("cannot be read: " + err.Error())
	}
}

// do gives an order.
func (p *player) do(order string, values ...any) {
	e := fields(values...)
	p.transcript.add(p.owner+" got", order, e)
	_, err := io.WriteString(p.orders, strings.Join(append(entry{order}, e...), "\t")+"\n")
	must(err)
}

func (p *player) login(token string) {
	p.do("connect", p.url, token, pb.SchemaVersion)
	p.user = p.next("connected").text(0)
}

// resumes waits for the player to lose its connection and come back.
func (p *player) resumes() {
	p.next("resuming")
	p.expect("connected", p.user)
}

// call starts a call, to "session" or "seat", whose deadline is never met.
func (p *player) call(to string, key, n int, text string) {
	p.do("call", to, key, n, text, 2*patience.Milliseconds())
}

// echo proves that the session works, and that both ends have read what came before.
func (p *player) echo() {
	p.call("session", 0, 1, "echo")
	p.expect("call", "ok", 0, 2, "echo")
}

// join takes a seat, and returns its room's id.
func (p *player) join(kind string) string {
	p.do("join", kind)
	room := p.next("joined").text(0)
	p.expect("join", "ok", room)
	return room
}
