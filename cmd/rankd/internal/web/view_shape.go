package web

import (
	"net/url"
	"strconv"
	"strings"
)

// shapeView has only the first field of a score with FIELDS.
type shapeView struct {
	Bins []span `json:"bins"` // of equal width
	// Below and Above hold the scores that lie far outside the bins. They are nil if there are none.
	Below  *span  `json:"below"`
	Above  *span  `json:"above"`
	Shards []span `json:"shards"` // empty for a spread board, whose parts each have their own
}

type span struct {
	Low     string `json:"low"`
	High    string `json:"high"`
	Members int64  `json:"members"`
}

// shape returns the board's shards and a histogram of its scores.
func (s *site) shape(query url.Values) (shapeView, error) {
	view, key := shapeView{Bins: []span{}, Shards: []span{}}, query.Get("key")
	r, err := s.readBoard(query, []string{"lb.info", key})
	isSpread := err == nil && r[0].field("parts").Int() > 0
	if err == nil && !isSpread {
		r, err = s.readBoard(query, []string{"lb.info", key}, []string{"lb.info", key, "shards"})
	}
	if err != nil || r[0].field("size").Int() == 0 {
		return view, err
	}
	scores := boardScores{site: s, query: query, size: r[0].field("size").Int(), isAscending: r[0].field("order").String() == "ASC"}
	spans := []span{{"-inf", "inf", scores.size}}
	if !isSpread {
		for _, shard := range r[1].items() {
			cells := shard.items()
			view.Shards = append(view.Shards, span{cells[1].String(), cells[2].String(), cells[0].Int()})
		}
		spans = view.Shards
	}
	if isSpread || r[0].field("fields").Count > 0 {
		if err := scores.setExactBounds(spans); err != nil {
			return view, err
		}
	}
	low, high, err := scores.usualRange()
	if err != nil {
		return view, err
	}
	err = view.fillBins(scores, binEdges(low, high), spans[0].Low, spans[len(spans)-1].High)
	return view, err
}

// fillBins counts all bars at one moment, so that they add up to the size of the board.
func (v *shapeView) fillBins(scores boardScores, edges []string, lowest, highest string) error {
	first, last := edges[0], edges[len(edges)-1]
	ranges := []scoreRange{{"-inf", "(" + first}, {"(" + last, "+inf"}}
	for i, low := range edges[:len(edges)-1] {
		ranges = append(ranges, scoreRange{low, "(" + edges[i+1]})
	}
	ranges[len(ranges)-1].max = last
	counts, err := scores.count(ranges...)
	if err != nil {
		return err
	}
	if counts[0] > 0 {
		v.Below = &span{lowest, first, counts[0]}
	}
	if counts[1] > 0 {
		v.Above = &span{last, highest, counts[1]}
	}
	for i, members := range counts[2:] {
		v.Bins = append(v.Bins, span{edges[i], edges[i+1], members})
	}
	return nil
}

// boardScores reads a board as a list of scores, lowest first. The board may change between two reads.
type boardScores struct {
	site        *site
	query       url.Values
	size        int64
	isAscending bool
}

// scoreRange has the bounds of a ZCOUNT.
type scoreRange struct{ min, max string }

func (b boardScores) count(ranges ...scoreRange) ([]int64, error) {
	var reads [][]string
	for _, r := range ranges {
		reads = append(reads, []string{"zcount", b.query.Get("key"), r.min, r.max})
	}
	replies, err := b.site.readBoard(b.query, reads...)
	if err != nil {
		return nil, err
	}
	counts := make([]int64, len(ranges))
	for i := range counts {
		counts[i] = replies[i].Int()
	}
	return counts, nil
}

// at returns the scores at some places. A score is empty if the board has shrunk past its place.
func (b boardScores) at(places ...int64) ([]string, error) {
	var reads [][]string
	for _, place := range places {
		if !b.isAscending {
			place = b.size - 1 - place
		}
		reads = append(reads, []string{"lb.top", b.query.Get("key"), "1", "offset", strconv.FormatInt(max(place, 0), 10)})
	}
	replies, err := b.site.readBoard(b.query, reads...)
	if err != nil {
		return nil, err
	}
	scores := make([]string, len(places))
	for i := range scores {
		if rows := replies[i].items(); len(rows) > 0 {
			scores[i], _, _ = strings.Cut(rows[0].items()[2].String(), ",")
		}
	}
	return scores, nil
}

// setExactBounds replaces the bounds of the shards, which are doubles, with the first fields of their outermost rows.
func (b boardScores) setExactBounds(shards []span) error {
	var places []int64
	below := int64(0)
	for _, shard := range shards {
		places = append(places, below, below+shard.Members-1)
		below += shard.Members
	}
	scores, err := b.at(places...)
	for i := range len(scores) / 2 {
		if scores[2*i] != "" && scores[2*i+1] != "" {
			shards[i].Low, shards[i].High = scores[2*i], scores[2*i+1]
		}
	}
	return err
}
