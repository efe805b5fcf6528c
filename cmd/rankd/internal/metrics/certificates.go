package metrics

import "time"

// SetCertificateExpiries replaces the times at which the certificates in force expire. The key says what a
// certificate is used for. The caller must not change the map afterwards.
func (m *Metrics) SetCertificateExpiries(byUse map[string]time.Time) { m.expiries.Store(&byUse) }

func (s scrape) certificates(expiries *map[string]time.Time) {
	if expiries == nil {
		return
	}
	for use, at := range *expiries {
		s.gauge("certificate_expiry_timestamp_seconds", "When the first certificate of a loaded file expires.", float64(at.Unix()), "use", use)
	}
}
