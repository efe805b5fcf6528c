package probe

// Survey is a Task that asks some probes once.
type Survey struct {
	Probes []Probe
	// Use gets a result for each probe. It may return a task to go on with.
	Use func(results []Result) (next Task, err error)

	parts int
	next  Task
}

// Start implements Task.
func (s *Survey) Start(parts int) { s.parts, s.next = parts, nil }

// Ask implements Task.
func (s *Survey) Ask(r *Round) {
	if s.next != nil {
		s.next.Ask(r)
		return
	}
	for i := range s.Probes {
		r.Ask(&s.Probes[i])
	}
}

// Digest implements Task.
func (s *Survey) Digest(results []Result) (done bool, err error) {
	if s.next != nil {
		return s.next.Digest(results)
	}
	s.next, err = s.Use(results)
	if s.next != nil {
		s.next.Start(s.parts)
	}
	return s.next == nil, err
}

// Listings is a Task that runs several listings side by side.
type Listings struct {
	All []Listing
	// Finish is called when all have written.
	Finish func()

	open []*Listing
}

// Start implements Task.
func (l *Listings) Start(parts int) {
	l.open = l.open[:0]
	for i := range l.All {
		l.All[i].Start(parts)
		l.open = append(l.open, &l.All[i])
	}
}

// Ask implements Task.
func (l *Listings) Ask(r *Round) {
	for i := 0; i < len(l.open) && (i == 0 || !r.isFull()); i++ {
		l.open[i].Ask(r)
	}
}

// Digest implements Task.
func (l *Listings) Digest(results []Result) (done bool, err error) {
	closed := 0
	for i := range results {
		done, err := l.open[i].Digest(results[i : i+1])
		if err != nil {
			return true, err
		}
		if done {
			l.open[i], l.open[closed] = l.open[closed], l.open[i]
			closed++
		}
	}
	l.open = l.open[closed:]
	if len(l.open) == 0 {
		l.Finish()
	}
	return len(l.open) == 0, nil
}
