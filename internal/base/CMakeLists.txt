occator_sources(occator error.cc parallel.cc standing_team.cc)
