package lru_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"anteroom/service/internal/host/lru"
)

// values joins what the cache holds for the keys a to d.
func values(c *lru.Cache[rune, string]) (all string) {
	for _, key := range "abcd" {
		value, _ := c.Get(key)
		all += value
	}
	return all
}

func TestDropsTheLeastRecentlyUsed(t *testing.T) {
	c := lru.New[rune, string](10)
	c.Add('a', "A", 4)
	c.Add('b', "B", 3)
	c.Add('c', "C", 3)
	c.Get('a')
	c.Add('d', "D", 6)
	assert.Equal(t, "AD", values(c))
	assert.Equal(t, 10, c.Weight())
}

func TestAddingAgainReplacesValueAndWeight(t *testing.T) {
	c := lru.New[rune, string](10)
	c.Add('a', "1", 5)
	c.Add('b', "B", 5)
	c.Add('a', "2", 2)
	assert.Equal(t, "2B", values(c))
	assert.Equal(t, 7, c.Weight())
	c.Add('a', "3", 6)
	assert.Equal(t, "3", values(c))
}

func TestAnEntryOverTheBudgetStaysUntilTheNext(t *testing.T) {
	c := lru.New[rune, string](10)
	c.Add('a', "A", 1)
	c.Add('b', "B", 11)
	assert.Equal(t, "B", values(c))
	c.Add('c', "C", 1)
	assert.Equal(t, "C", values(c))
}
