package main

import (
	"fmt"
	"math"
	"time"
)

// A report is the last line. docs/demo.md explains its keys.
type report struct {
	Kills    int `json:"kills"`
	Restarts int `json:"rolling_restarts"`

	MailAcknowledged int `json:"mail_acknowledged"`
	MailToOffline    int `json:"mail_to_offline"`
	MailLost         int `json:"mail_lost"`

	Purchases        int `json:"purchases"`
	PurchasesDoubled int `json:"purchases_doubled"`
	PurchasesLost    int `json:"purchases_lost"`
	RosesMiscounted  int `json:"roses_miscounted"`
	// These count purchases that were sent again.
	AfterUnknown  int `json:"retries_after_unknown_outcome"`
	OnNewSessions int `json:"retries_on_new_sessions"`

	RoomsProbed int `json:"rooms_probed"`
	ZombieRooms int `json:"zombie_rooms"`

	Matches         int `json:"matches"`
	MatchesLost     int `json:"matches_lost_to_kills"`
	MatchesDrained  int `json:"matches_on_draining_nodes"`
	MatchesInDeploy int `json:"matches_finished_during_deploy"`
	MatchesEnded    int `json:"matches_ended_by_deploy"`
	SeatsMoved      int `json:"seats_moved"`

	BackAfter map[string]float64 `json:"players_back_after_s"`
	Seconds   float64            `json:"elapsed_s"`
	Failures  []string           `json:"failures"`
}

func newReport() *report { return &report{BackAfter: make(map[string]float64), Failures: []string{}} }

func seconds(d time.Duration) float64 { return math.Round(d.Seconds()*10) / 10 }

// judge fails a run that lost anything, and one that had no chance to.
func (r *report) judge(err error) {
	r.Seconds = seconds(time.Since(began))
	if err != nil {
		r.Failures = append(r.Failures, err.Error())
	}
	type figure struct {
		count int
		what  string
	}
	for _, loss := range []figure{
		{r.MailLost, "acknowledged letters never arrived"},
		{r.PurchasesDoubled, "purchases were charged again"},
		{r.PurchasesLost, "purchases were answered but not charged"},
		{r.RosesMiscounted, "roses were made or lost"},
		{r.ZombieRooms, "rooms were zombies"},
		{r.MatchesEnded, "matches were ended by the deploy"},
	} {
		if loss.count > 0 {
			r.Failures = append(r.Failures, fmt.Sprintf("%d %s", loss.count, loss.what))
		}
	}
	for _, proof := range []figure{
		{r.Kills, "no process was killed"},
		{r.Restarts, "no process was restarted"},
		{r.MailAcknowledged - r.MailToOffline, "no mail went to a player who was online"},
		{r.MailToOffline, "no mail went to a player who was offline"},
		{r.AfterUnknown, "no purchase was retried after an unknown outcome"},
		{r.OnNewSessions, "no purchase was retried on a new session"},
		{r.RoomsProbed, "no room was probed"},
		{r.MatchesDrained, "no match ran on a node as it began to drain"},
		{r.MatchesInDeploy, "no match finished during the deploy"},
		{r.SeatsMoved, "no town moved"},
	} {
		if proof.count <= 0 {
			r.Failures = append(r.Failures, "the run proved too little: "+proof.what)
		}
	}
}
