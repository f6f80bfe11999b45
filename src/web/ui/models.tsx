/** Models with their windows and prices. With a `section`, each can be allowed by ticking it. */
import { type ReactNode, useState } from 'react'
import type { Offer } from '../../config/form.ts'
import { useLabels } from './labels.ts'
import { isTicked, tick, usePage } from './store.ts'

const FLAWS = { tools: 'noTools', window: 'tooSmall', gone: 'gone' } as const

const MAX_ROWS = 60
const FILTER_FROM = 9

export function Models({ offers, section }: { offers: Offer[]; section?: string }): ReactNode {
  const labels = useLabels()
  usePage()
  const [filter, setFilter] = useState('')
  const words = filter.toLowerCase().split(' ')
  const matching = offers
    .filter(({ id }) => words.every((word) => id.toLowerCase().includes(word)))
    .sort((a, b) => Number(b.isAllowed) - Number(a.isAllowed))
  const priceOf = ({ price }: Offer): string =>
    typeof price === 'string' ? labels[price] : `$${price.input} ${labels.input} · $${price.output} ${labels.output}`

  return (
    <div>
      {offers.length >= FILTER_FROM && (
        <input
          type="search"
          aria-label={labels.filter}
          placeholder={labels.filter}
          value={filter}
          onChange={({ target }) => setFilter(target.value)}
        />
      )}
      <div className="la-models">
        <table>
          <thead>
            <tr>
              <th>{labels.model}</th>
              <th>{labels.window}</th>
              <th>{labels.price}</th>
            </tr>
          </thead>
          <tbody>
            {matching.slice(0, MAX_ROWS).map((offer) => (
              <tr key={offer.id}>
                <td>
                  <label>
                    {section && (
                      <input
                        type="checkbox"
                        checked={isTicked(section, offer)}
                        disabled={offer.flaw === 'tools' && !offer.isAllowed}
                        onChange={({ target }) => tick(section, offer, target.checked)}
                      />
                    )}
                    {offer.id}
                  </label>
                  {offer.flaw && <small className="la-warning">{labels[FLAWS[offer.flaw]]}</small>}
                </td>
                <td>{offer.window > 0 && offer.window.toLocaleString('en')}</td>
                <td>{priceOf(offer)}</td>
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      {matching.length > MAX_ROWS && (
        <p className="la-hint">
          {matching.length - MAX_ROWS} {labels.more}
        </p>
      )}
    </div>
  )
}
