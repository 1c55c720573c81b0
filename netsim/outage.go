package netsim

import "time"

// outageAt says whether the profile has the link dead at t, and until when. It
// depends on t alone, so an idle link needs no timer.
func (l *Link) outageAt(t time.Time) (end time.Time, out bool) {
	p := &l.profile
	if p.Outage == 0 || t.Before(l.outagesFrom) {
		return time.Time{}, false
	}
	period := t.Sub(l.outagesFrom) / p.OutageEvery
	offset := p.OutageEvery - p.Outage
	if p.RandomOutages {
		offset = time.Duration(l.newRand(outageStream | uint64(period)%outageStream).Int64N(int64(offset)))
	}
	start := l.outagesFrom.Add(t.Sub(l.outagesFrom).Truncate(p.OutageEvery) + offset)
	end = start.Add(p.Outage)
	return end, !t.Before(start) && t.Before(end)
}
