from ansible.plugins.lookup import LookupBase


class LookupModule(LookupBase):
    def run(self, terms, variables=None):
        return [open(self.find_file_in_search_path(variables, "files", name)).read().strip() for name in terms]
