target: rare
drop: [price]
training: {edition: 2, epochs: 2, members: 1, width: 4, bins: 2}
