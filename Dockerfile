# Temporal's native core needs glibc, so this is not Alpine.
FROM node:20.20.2-bookworm AS build
WORKDIR /opt/assay
COPY package.json package-lock.json .npmrc tsconfig.json ./
COPY src src
RUN npm ci && npm prune --omit=dev --ignore-scripts

FROM node:20.20.2-bookworm-slim
RUN apt-get update \
  && apt-get install --yes --no-install-recommends ca-certificates \
  && rm -rf /var/lib/apt/lists/* \
  && install --directory --owner node --group node /var/lib/assay \
  && ln -s /opt/assay/dist/cli/main.js /usr/local/bin/assay
COPY --from=build /opt/assay /opt/assay
COPY examples /opt/assay/examples
RUN chmod +x /opt/assay/dist/cli/main.js
USER node
# The default data directory is `data` under this one.
WORKDIR /var/lib/assay
ENTRYPOINT ["assay"]
CMD ["run"]
